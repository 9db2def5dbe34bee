"""From a fleet's halts to the tables that account for its time."""

from dataclasses import dataclass

import polars as pl

from waystop.core.findings import Findings
from waystop.core.schema import STOPS, TEXT, VEHICLES
from waystop.core.threads import in_threads
from waystop.diaries.corrections import correct_gaps, correct_halts, enter_labels
from waystop.diaries.ledger import Entries, Ledger, is_traffic
from waystop.diaries.stops import settle_stops
from waystop.diaries.timeline import Timeline
from waystop.places.catalogue import describe_places, unnamed_sites
from waystop.places.hotspots import find_hotspots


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


def build_stops(
    findings: Findings, *, sites: pl.DataFrame | None = None, labels: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The stops of `build_account`, without the work for its other tables."""
    timeline = Timeline(findings.vehicles)
    halts = correct_halts(timeline.enter(findings.halts), enter_labels(labels, timeline))
    stops, _, _ = settle_stops(halts.filter("purposeful"), sites, timeline)
    return timeline.leave(stops, STOPS)


def build_account(
    findings: Findings, *, sites: pl.DataFrame | None = None, labels: pl.DataFrame | None = None
) -> Account:
    """All tables. `sites` has the columns of SITES, and `labels` those of LABELS with no overlaps."""
    timeline = Timeline(findings.vehicles)
    found, labels = timeline.enter(findings.halts), enter_labels(labels, timeline)
    gaps, engine_on, roads = timeline.enter(findings.gaps), timeline.enter(findings.engine_on), findings.roads
    del findings  # As large as the result. It is freed here if the caller has let go of it.
    halts, found = correct_halts(found, labels), found.select("vehicle", "start", "end", "driven_m", "driven_end_m")
    stops, places, bases = settle_stops(halts.filter("purposeful"), sites, timeline)
    places = describe_places(places, stops)
    vehicles = timeline.logs.join(bases, on="vehicle", how="left", maintain_order="left")
    traffic = halts.lazy().filter(is_traffic()).select("vehicle", "duration_s", "lat", "lon")
    hotspots, unnamed = find_hotspots(traffic.collect(), vehicles, places), unnamed_sites(places, stops)
    entries = Entries(timeline.logs, found, halts, stops, timeline.table(correct_gaps(gaps, labels)), engine_on)
    parts = in_threads(lambda batch: Ledger(batch, timeline).tables(), entries.batches())
    halts, trips, diary, days = map(pl.concat, zip(*parts, strict=True))
    return Account(
        stops=timeline.leave(stops, STOPS),
        halts=halts,
        trips=trips,
        places=places,
        diary=diary,
        days=days,
        hotspots=hotspots,
        unnamed_sites=unnamed,
        vehicles=timeline.leave(vehicles, VEHICLES | {"base": TEXT}),
        roads=roads,
    )
