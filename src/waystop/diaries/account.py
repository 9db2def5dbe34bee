"""From a fleet's halts to the tables that account for its time."""

from dataclasses import dataclass

import polars as pl

from waystop.core.findings import Findings
from waystop.core.schema import HALTS, STOPS, TEXT, VEHICLES
from waystop.diaries.corrections import correct_gaps, correct_halts, enter_labels
from waystop.diaries.ledger import Ledger
from waystop.diaries.odometer import Odometer
from waystop.diaries.periods import Periods
from waystop.diaries.stops import settle_stops
from waystop.diaries.timeline import Timeline
from waystop.places.catalogue import describe_places, unnamed_sites
from waystop.places.hotspots import find_hotspots

# Halts that are no stops count as time in traffic, except for these.
NOT_TRAFFIC = ("driving", "travel", "manoeuvre", "gap")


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
    halts = correct_halts(found, labels)
    stops, places, bases = settle_stops(halts.filter("purposeful"), sites, timeline)
    traffic = halts.select("vehicle", "start", "end", "duration_s", "lat", "lon").filter(
        ~halts["purposeful"] & ~halts["activity"].is_in(NOT_TRAFFIC)
    )
    gaps = correct_gaps(timeline.enter(findings.gaps), labels).without(Periods.of(stops)).without(Periods.of(traffic))
    odometer = Odometer(timeline, found, Periods.of(stops.filter(pl.col("evidence") == "label")))
    ledger = Ledger(
        timeline, odometer, stops, gaps, Periods.of(traffic), Periods.of(timeline.enter(findings.engine_on))
    )
    places = describe_places(places, stops)
    vehicles = timeline.vehicles.with_columns(timeline.table(timeline.logs))
    return Account(
        stops=timeline.leave(stops, STOPS),
        halts=timeline.leave(_with_settled(halts, stops), HALTS),
        trips=ledger.trips(),
        places=places,
        diary=ledger.diary(),
        days=ledger.days(),
        hotspots=find_hotspots(traffic),
        unnamed_sites=unnamed_sites(places, stops),
        vehicles=timeline.leave(
            vehicles.join(bases, "vehicle", "left", maintain_order="left"), VEHICLES | {"base": TEXT}
        ),
        roads=findings.roads,
    )


def _with_settled(halts: pl.DataFrame, stops: pl.DataFrame) -> pl.DataFrame:
    """The halts, of which the stops get their place and final activity."""
    row = pl.when("purposeful").then(pl.col("purposeful").cum_sum().cast(pl.Int64) - 1)
    settled = stops.select("activity", "place")[halts.select(row).to_series()]
    return halts.with_columns(settled["place"], activity=pl.coalesce(settled["activity"], "activity"))
