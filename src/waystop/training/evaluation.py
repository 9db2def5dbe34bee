"""How well a model finds the labelled stops, and how much it gains over its bare detector."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from waystop.activities.model import PROBABILITY, Model
from waystop.activities.registry import load_model
from waystop.cleaning.clean import to_tracks
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans
from waystop.halts.survey import span_table
from waystop.pipeline.stages import find_activities
from waystop.training.labels import labelled, majority
from waystop.training.scores import auc, score_stops, weighted_auc
from waystop.training.signals import with_signals

SHOWN_FEATURES = 10


@dataclass(frozen=True)
class Evaluation:
    """A score is None where the labels give it no meaning.

    confusion: the number of halts with each `label` and predicted `activity`.
    features: the features that mattered to the model, most first.
    """

    scores: dict[str, float | None]
    confusion: pl.DataFrame
    features: dict[str, float]

    def __str__(self) -> str:
        scores = [(name, "-" if value is None else f"{value:.10g}") for name, value in self.scores.items()]
        features = [(name, f"{weight:.3f}") for name, weight in self.features.items()][:SHOWN_FEATURES]
        halts = {(label, activity): str(count) for label, activity, count in self.confusion.iter_rows()}
        labels, activities = (self.confusion[name].unique().sort().to_list() for name in ("label", "activity"))
        matrix = [(label, *(halts.get((label, activity), ".") for activity in activities)) for label in labels]
        tables: tuple[Sequence[Sequence[str]], ...] = (
            scores,
            [("label \\ predicted", *activities), *matrix],
            [("feature", "weight"), *features],
        )
        return "\n\n".join(map(_aligned, tables))


def evaluate(
    fixes: Any,
    labels: Any,
    *,
    model: str | os.PathLike[str] | Model = "default",
    signals: Sequence[str] | None = None,
) -> Evaluation:
    """Score a model on labelled fixes. `signals` are those that it may see: by default all; `[]` is GPS alone."""
    model = load_model(model)
    fixes, labels = labelled(fixes, labels)
    return assess(with_signals(fixes, signals), labels, model)


def assess(fixes: pl.DataFrame, labels: pl.DataFrame, model: Model) -> Evaluation:
    """`evaluate`, on tables that have been read and checked."""
    halts, tracks = find_activities(fixes, model=model).halts, to_tracks(fixes)
    spans = model.detector.detect(tracks).joined()
    bare = score_stops(labels, span_table(tracks, tracks.vehicle_of(spans.first), spans.start, spans.end))
    scores = score_stops(labels, halts.filter("purposeful"))
    judged = _with_labels(halts, labels, tracks)
    scores |= {
        "detector_matched": bare["matched"],
        "detector_false": bare["false"],
        "false_removed": _fall(bare["false"], scores["false"]),
        "true_lost": _fall(bare["matched"], scores["matched"]),
        **_halt_scores(judged),
    }
    return Evaluation(
        {name: None if value is None else round(value, 4) for name, value in scores.items()},
        judged.group_by("label", "activity").len("halts").sort("label", "activity"),
        model.importances,
    )


def _fall(before: float | None, after: float | None) -> float | None:
    return 1 - (after or 0) / before if before else None


def _with_labels(halts: pl.DataFrame, labels: pl.DataFrame, tracks: Tracks) -> pl.DataFrame:
    """The halts that have one `label` in over half their time, with whether that `is_stop`."""
    any_row = halts["vehicle"].replace_strict(tracks.vehicles, tracks.offsets[:-1], return_dtype=pl.Int64).to_numpy()
    start, end = (halts[name].to_physical().to_numpy() for name in ("start", "end"))
    truth = majority(labels, tracks, Spans(any_row, any_row, start, end))
    return halts.with_columns(label=truth["activity"], is_stop=truth["purposeful"]).filter(truth["share"] > 0.5)


def _halt_scores(judged: pl.DataFrame) -> dict[str, float | None]:
    """How well halts are told apart: as stops or not, and by activity if the model knows those of the stops."""
    scores: dict[str, float | None] = dict.fromkeys(("stop_auc", "auc", "accuracy"))
    if judged["is_stop"].n_unique() == 2:
        belief = np.where(judged["purposeful"], judged["confidence"], 1 - judged["confidence"].to_numpy())
        scores["stop_auc"] = auc(judged["is_stop"].to_numpy(), belief)
    names, stops = judged["label"].unique().sort(), judged.filter("is_stop")["label"].unique()
    if len(names) > 1 and any(PROBABILITY + name in judged for name in stops):
        unknown = pl.zeros(len(judged), eager=True)
        chances = np.column_stack([judged.get_column(PROBABILITY + name, default=unknown) for name in names])
        scores["auc"] = weighted_auc(names.search_sorted(judged["label"]).to_numpy(), chances)
        scores["accuracy"] = float(np.mean((judged["label"] == judged["activity"]).to_numpy()))
    return scores


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
