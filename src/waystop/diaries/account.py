"""From a fleet's halts to the tables that account for its time."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Account:
    """The tables of a run, with the columns that `schema` gives them.

    Times are in the fleet's zone if it has just one, and otherwise in UTC. `timezone` always names the local zone.
    """

    stops: pl.DataFrame
    halts: pl.DataFrame
    trips: pl.DataFrame
    places: pl.DataFrame
    diary: pl.DataFrame
    days: pl.DataFrame
    hotspots: pl.DataFrame
    unnamed_sites: pl.DataFrame
    vehicles: pl.DataFrame
    roads: pl.DataFrame
