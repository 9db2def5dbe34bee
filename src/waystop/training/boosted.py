"""The default recipe."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from waystop.activities.boosted import CONTEXT_NAMES, BoostedModel, context_features, feature_names
from waystop.activities.context import Fleet
from waystop.activities.signals import Channel
from waystop.activities.trees import Trees
from waystop.cleaning.clean import to_tracks
from waystop.core import schema
from waystop.core.activities import DRIVING
from waystop.core.arrays import Floats, Ints
from waystop.core.progress import progress
from waystop.halts.passes import MAX_TRACED_S, merge_passes
from waystop.halts.standstills import Standstills
from waystop.training.boosting import Boosting
from waystop.training.labels import check_classes
from waystop.training.lessons import Lesson, channels_of, lessons

FOLDS = 3
# Folds are blocks of the map, about 400 m across, so that a held-out halt is at a place never seen.
BLOCK_DEGREES = 0.004
MIN_CONTEXT_PIECES = 300


def train_boosted(fixes: pl.DataFrame, labels: pl.DataFrame, *, seed: int = 0) -> BoostedModel:
    """Learn from the labelled halts of these fixes, with all their signals."""
    tracks, _ = to_tracks(fixes)
    channels = channels_of(tracks)
    views = list(progress(lessons(tracks, labels, channels, np.random.default_rng(seed)), "Finding halts", unit="view"))
    return fit(views, channels, min_stop_s=_min_stop_s(labels), seed=seed)


def fit(
    views: Sequence[Lesson], channels: tuple[Channel, ...], *, min_stop_s: float, seed: int, rounds: int = 300
) -> BoostedModel:
    """Grow a model's three ensembles."""
    pieces = pl.concat(view.pieces.with_columns(weight=view.weight) for view in views)
    features = np.concatenate([view.features for view in views])
    activities = _activities(pieces.drop_nulls("activity"))
    known, target = pieces["activity"].is_not_null().to_numpy(), pieces["purposeful"].fill_null(False).to_numpy()
    weight, fold = pieces["weight"].to_numpy(), _folds(pieces)

    boosting = Boosting(rounds, depth=6, rate=24 / rounds, seed=seed)
    # The second look must learn from first looks as they are at unseen places, not as they are on the training set.
    held_out = np.zeros(len(pieces), np.float32)
    for number in progress(range(FOLDS + 1), "Training", unit="fit"):
        rows = known & (fold != number)
        if rows.any():
            first_look, gain = boosting.grow(features[rows], target[rows], weight[rows])
            held_out[fold == number] = first_look.predict(features[fold == number])[:, 0]
    importances = dict(zip(feature_names(channels), gain, strict=True))

    second_look = None
    if (found := _second_look(views, held_out, seed)) is not None:
        second_look, gain, share = found
        importances = {name: value * (1 - share) for name, value in importances.items()}
        for name, value in zip(CONTEXT_NAMES[1:], gain[1:], strict=True):
            importances[name] = importances.get(name, 0) + value * share

    naming = None
    if len(activities) > 2:
        named = pieces["activity"].replace_strict(list(activities), range(len(activities)), default=None)
        rows = named.is_not_null().to_numpy()
        boosting = Boosting(80, depth=5, rate=0.15, seed=seed)
        naming, _ = boosting.grow(features[rows], named.to_numpy()[rows], weight[rows], classes=len(activities))
    ranked = {name: round(float(value), 5) for name, value in sorted(importances.items(), key=lambda item: -item[1])}
    return BoostedModel(Standstills(), channels, activities, first_look, second_look, naming, min_stop_s, False, ranked)


def _activities(pieces: pl.DataFrame) -> dict[str, bool]:
    """Whether each activity is purposeful. A halt that is no stop is traffic, unless the labels have finer names."""
    check_classes(pieces)
    activities = dict(pieces.select("activity", "purposeful").unique().sort("activity").rows())
    if {name for name, purposeful in activities.items() if not purposeful} <= {DRIVING, "traffic"}:
        activities.pop(DRIVING, None)
        activities["traffic"] = False
    return activities


def _folds(pieces: pl.DataFrame) -> Ints:
    row, column = (np.floor(pieces[name].to_numpy() / BLOCK_DEGREES).astype(int) for name in ("lat", "lon"))
    blocks, block = np.unique(row * 100_000 + column, return_inverse=True)
    # With too few places to hold some out, hours are held out instead.
    return (block if len(blocks) >= 3 * FOLDS else pieces["start"].dt.epoch("s").to_numpy() // 3600) % FOLDS


def _second_look(views: Sequence[Lesson], held_out: Floats, seed: int) -> tuple[Trees, Floats, float] | None:
    """Trees that correct the first look, their features' gains, and the share of the loss that they remove."""
    tables, rows = [], []
    for view, logit in zip(views, np.split(held_out, np.cumsum([len(view.pieces) for view in views])), strict=False):
        pieces = view.pieces.with_columns(logit=logit, weight=view.weight).filter(pl.col("interval") <= MAX_TRACED_S)
        # Once with the whole fleet for context, and once with as little as a new or small fleet has.
        small = [(pieces.filter(pl.col("group") == group), passes) for group, passes in enumerate(view.group_passes)]
        for part, passes in [(pieces, merge_passes(view.group_passes)), *small]:
            tables.append(context_features(part, Fleet(part, passes))[part["activity"].is_not_null()])
            rows.append(part.drop_nulls("activity").select("purposeful", "logit", "weight"))
    if sum(map(len, rows)) < MIN_CONTEXT_PIECES:
        return None
    features, (target, logit, weights) = np.concatenate(tables), (column.to_numpy() for column in pl.concat(rows))
    trees, gain = Boosting(200, depth=5, rate=0.05, seed=seed).grow(features, target, weights, start=logit)
    sign = np.where(target, -1, 1)
    after = np.logaddexp(0, sign * (logit + trees.predict(features)[:, 0])) @ weights
    return trees, gain, float(max(1 - after / (np.logaddexp(0, sign * logit) @ weights), 0))


def _min_stop_s(labels: pl.DataFrame) -> float:
    """Somewhat below the shortest labelled stops."""
    return float(min(0.8 * labels.filter("purposeful").select(schema.seconds().quantile(0.01)).item(), 10))
