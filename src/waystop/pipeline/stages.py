"""The one pass over the fixes, and the fleet-wide verdict on what it found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from waystop.activities.model import Model
from waystop.activities.registry import load_model
from waystop.cleaning.clean import cleaned
from waystop.cleaning.order import ordered
from waystop.core.findings import Findings
from waystop.core.jit import in_threads
from waystop.core.tracks import Tracks
from waystop.halts import survey
from waystop.halts.detector import Detector
from waystop.halts.passes import count_passes, merge_passes, road_table
from waystop.halts.registry import as_detector
from waystop.halts.silence import judge_silences

BATCH_FIXES = 2**18


@dataclass(frozen=True)
class Survey:
    """What the pass over some vehicles' fixes leaves behind."""

    halts: pl.DataFrame
    vehicles: pl.DataFrame
    gaps: pl.DataFrame
    engine_on: pl.DataFrame
    passes: pl.DataFrame
    counts: Counter[str]

    @classmethod
    def combine(cls, surveys: Iterable["Survey"]) -> "Survey":
        halts, vehicles, gaps, engine_on, passes, counts = zip(*(vars(part).values() for part in surveys), strict=True)
        return cls(*map(pl.concat, (halts, vehicles, gaps, engine_on)), merge_passes(passes), sum(counts, Counter()))


def survey_fixes(fixes: pl.DataFrame, model: Model, detector: Detector) -> Survey:
    """Clean and survey the fixes of whole vehicles, on all cores."""
    tracks, late = ordered(fixes)
    whole = Survey.combine(in_threads(lambda batch: _survey(batch, model, detector), tracks.batches(BATCH_FIXES)))
    whole.counts.update(+Counter(out_of_order=late))
    return whole


def conclude(whole: Survey, model: Model) -> Findings:
    """Give each halt its activity, with the whole fleet in view."""
    halts, vehicles, gaps, engine_on = (
        # In a fixed order, however the vehicles were shared out.
        table if table["vehicle"].is_sorted() else table.sort("vehicle", maintain_order=True)
        for table in (whole.halts, whole.vehicles, whole.gaps, whole.engine_on)
    )
    halts = model.decide(halts, whole.passes)
    return Findings(halts, vehicles, gaps, engine_on, road_table(whole.passes), dict(sorted(whole.counts.items())))


def find_activities(
    fixes: pl.DataFrame, *, model: str | Model = "default", detector: str | Detector | None = None
) -> Findings:
    """Both stages, on fixes in memory."""
    model = load_model(model)
    return conclude(survey_fixes(fixes, model, as_detector(detector or model.detector)), model)


def _survey(tracks: Tracks, model: Model, detector: Detector) -> Survey:
    tracks, counts = cleaned(tracks)
    spans, silences = detector.detect(tracks), judge_silences(tracks)
    halts, distance_m = survey.halt_table(tracks, spans, silences)
    return Survey(
        halts.hstack(model.judge(tracks, spans)),
        survey.vehicle_table(tracks, distance_m),
        survey.gap_table(tracks, spans, silences),
        survey.engine_table(tracks, silences),
        count_passes(tracks, spans),
        counts,
    )
