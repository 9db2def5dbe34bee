"""The one pass over the fixes, and the fleet-wide verdict on what it found."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from waystop.activities.model import Model
from waystop.activities.registry import load_model
from waystop.cleaning.clean import cleaned
from waystop.cleaning.order import Batch, batches
from waystop.core.findings import Findings
from waystop.core.schema import COUNTS
from waystop.core.threads import in_threads
from waystop.halts import survey
from waystop.halts.detector import Detector
from waystop.halts.passes import MAX_TRACED_S, count_passes, merge_passes, road_table
from waystop.halts.registry import as_detector
from waystop.halts.silence import judge_silences


class Survey(NamedTuple):
    """What the pass over some vehicles' fixes leaves behind.

    Where fixes come too seldom to show every halt, the rest of the fleet can add nothing. Those vehicles' halts
    are `settled` at once, and only the others' are `pending`.
    """

    settled: pl.DataFrame
    pending: pl.DataFrame
    vehicles: pl.DataFrame
    gaps: pl.DataFrame
    engine_on: pl.DataFrame
    dropped: pl.DataFrame
    repaired: pl.DataFrame
    passes: pl.DataFrame

    @classmethod
    def combine(cls, surveys: Sequence["Survey"]) -> "Survey":
        *tables, passes = zip(*surveys, strict=True)
        return cls._make([*map(pl.concat, tables), merge_passes(passes)])


def survey_fixes(fixes: pl.DataFrame, model: Model, detector: Detector, task: str | None = "Finding halts") -> Survey:
    """Clean and survey the fixes of whole vehicles, on all cores."""
    return Survey.combine(in_threads(lambda batch: _survey(batch, model, detector), batches(fixes), task))


def conclude(whole: Survey, model: Model) -> Findings:
    """Give each halt its activity, with the whole fleet in view."""
    halts = pl.concat([whole.settled, model.decide(whole.pending, whole.passes)])
    halts, vehicles, gaps, engine_on = (
        # In a fixed order, however the vehicles were shared out.
        _by_vehicle(table)
        for table in (halts, whole.vehicles, whole.gaps, whole.engine_on)
    )
    dropped, repaired = (
        dict(counts.group_by("cause").sum().filter(pl.col("rows") > 0).sort("cause").rows())
        for counts in (whole.dropped, whole.repaired)
    )
    return Findings(halts, vehicles, gaps, engine_on, road_table(whole.passes), dropped, repaired)


def find_activities(
    fixes: pl.DataFrame, *, model: str | Model = "default", detector: str | Detector | None = None
) -> Findings:
    """Both stages, on fixes in memory."""
    model = load_model(model)
    return conclude(survey_fixes(fixes, model, as_detector(detector or model.detector)), model)


def _by_vehicle(table: pl.DataFrame) -> pl.DataFrame:
    """A table whose vehicles each have their rows together, in order of name."""
    runs = table["vehicle"].rle().struct.unnest().with_columns(first=pl.col("len").cum_sum() - pl.col("len"))
    if runs["value"].is_sorted():
        return table
    rows = runs.sort("value").select(pl.int_ranges("first", pl.col("first") + pl.col("len"), dtype=pl.UInt32))
    return table[rows.to_series().explode(empty_as_null=False)]


def _survey(batch: Batch, model: Model, detector: Detector) -> Survey:
    tracks, late = batch.ordered()
    tracks, dropped, placed = cleaned(tracks)
    spans, silences = detector.detect(tracks), judge_silences(tracks)
    halts, distance_m = survey.halt_table(tracks, spans, silences)
    halts, passes = halts.hstack(model.judge(tracks, spans)), count_passes(tracks, spans)
    dense = tracks.interval_s[tracks.vehicle_of(spans.first)] <= MAX_TRACED_S
    return Survey(
        model.decide(halts.filter(~dense), passes),
        halts.filter(dense),
        survey.vehicle_table(tracks, distance_m),
        survey.gap_table(tracks, spans, silences),
        survey.engine_table(tracks, silences),
        pl.DataFrame(list(dropped.items()), COUNTS, orient="row"),
        pl.DataFrame([("out_of_order", late), ("position_from_speed", placed)], COUNTS, orient="row"),
        passes,
    )
