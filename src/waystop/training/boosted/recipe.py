"""Growing the trees of a BoostedModel."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from waystop.activities.boosted.context import Fleet
from waystop.activities.boosted.model import CONTEXT_NAMES, TRUST, BoostedModel, context_features, feature_names
from waystop.activities.registry import built_in
from waystop.activities.signals import Channel
from waystop.activities.trees import Trees
from waystop.cleaning.clean import to_tracks
from waystop.core import schema
from waystop.core.activities import DRIVING
from waystop.core.arrays import Floats, Ints
from waystop.core.progress import progress
from waystop.core.threads import in_threads
from waystop.core.tracks import Tracks
from waystop.halts.passes import MAX_TRACED_S, merge_passes
from waystop.halts.standstills import Standstills
from waystop.pipeline.stages import find_activities
from waystop.training.boosted.boosting import Boosting
from waystop.training.boosted.lessons import Lesson, lesson, lessons
from waystop.training.labels import check_classes
from waystop.training.signals import channels_of

MAX_FIXES = 1_500_000
FOLDS = 3
# Folds are blocks of the map, about 400 m across, so that a held-out halt is at a place never seen.
BLOCK_DEGREES = 0.004
PLACE_ERRORS = (0.0, 0.9)
MIN_CONTEXT_PIECES = 300
CORRECTION_WEIGHT = 10.0
FIRST_LOOK = Boosting(rounds=500, leaves=64, rate=0.06, randomised=True)
SECOND_LOOK = Boosting(rounds=400, leaves=40, rate=0.06, randomised=True)
NAMING = Boosting(rounds=60, leaves=24, rate=0.2)

log = logging.getLogger("waystop")


def train_boosted(fixes: pl.DataFrame, labels: pl.DataFrame, *, seed: int = 0) -> BoostedModel:
    """Learn from the labelled halts of these fixes, with all their signals."""
    random = np.random.default_rng(seed)
    fixes = _sample(fixes, labels, seed)
    tracks = to_tracks(fixes)
    channels, base = channels_of(tracks), None
    if corrections := _corrections(tracks, labels, channels):
        log.info("The labels cover few of the halts, so the built-in model labels the rest.")
        labels, base = _completed(labels, fixes), built_in("default")
        views = [corrections, lesson(tracks, labels, channels)]
    else:
        views = list(progress(lessons(tracks, labels, channels, random), "Finding halts", unit="view"))
    shortest_s = labels.filter("purposeful").select(schema.seconds().quantile(0.01)).item()
    return fit(views, channels, min_stop_s=min(0.8 * shortest_s, 10.0), seed=seed, base=base)


def fit(
    views: Sequence[Lesson],
    channels: tuple[Channel, ...],
    *,
    min_stop_s: float,
    seed: int,
    sizes: tuple[Boosting, Boosting] = (FIRST_LOOK, SECOND_LOOK),
    base: BoostedModel | None = None,
) -> BoostedModel:
    """Grow a model's three ensembles. With a `base`, the first look is added to that model's, and the second kept."""
    pieces = pl.concat(view.pieces.with_columns(weight=view.weight) for view in views)
    features = np.concatenate([view.features for view in views])
    activities = _activities(pieces.drop_nulls("activity"))
    known, target = pieces["activity"].is_not_null().to_numpy(), pieces["purposeful"].fill_null(False).to_numpy()
    weight, fold = pieces["weight"].to_numpy(), _folds(pieces)
    start = base.first_look.predict(features)[:, 0] if base else None

    def without_fold(number: int) -> tuple[Trees, Floats]:
        rows = known & (fold != number)
        rows = np.flatnonzero(rows if rows.any() else known)
        trees, gain = sizes[0].grow(features, target, weight, rows, seed, start)
        return base.first_look.followed_by(trees) if base else trees, gain

    *partial, (first_look, gain) = in_threads(without_fold, range(FOLDS if base else 0, FOLDS + 1), "Training")
    # The second look must learn from first looks as they are at unseen places, not as they are on the training set.
    held_out = np.zeros(len(pieces), np.float32)
    for number, (trees, _) in enumerate(partial):
        held_out[fold == number] = trees.predict(features[fold == number])[:, 0]
    second_look, context_gains = (base.second_look, {}) if base else _second_look(views, held_out, sizes[1], seed)
    gains = Counter(dict(zip(feature_names(channels), gain * (1 - sum(context_gains.values())), strict=True)))
    gains.update(context_gains)

    naming = None
    if len(activities) > 2:
        named = pieces["activity"].replace_strict(list(activities), range(len(activities)), default=-1).to_numpy()
        boosting = replace(NAMING, classes=len(activities))
        naming, _ = boosting.grow(features, named, weight, np.flatnonzero(named >= 0), seed)
    importances = {name: round(float(share), 5) for name, share in gains.most_common() if share >= 1e-5}
    return BoostedModel(
        Standstills(), channels, activities, first_look, second_look, naming, min_stop_s, False, importances
    )


def _sample(fixes: pl.DataFrame, labels: pl.DataFrame, seed: int) -> pl.DataFrame:
    """All fixes, or of a large fleet as many labelled vehicle-weeks as training has use for."""
    if len(fixes) <= MAX_FIXES:
        return fixes
    fixes = fixes.with_columns(_week=pl.col("time").dt.truncate("1w"))
    weeks = labels.select("vehicle", _week=pl.col("start").dt.truncate("1w")).unique()
    weeks = fixes.group_by("vehicle", "_week").len().join(weeks, on=["vehicle", "_week"]).sort("vehicle", "_week")
    weeks = weeks.sample(fraction=1, shuffle=True, seed=seed).filter(
        pl.col("len").cum_sum() - pl.col("len") < MAX_FIXES
    )
    log.info("Learning from a sample of %s of the %s fixes.", f"{weeks['len'].sum():,}", f"{len(fixes):,}")
    return fixes.join(weeks, on=["vehicle", "_week"], how="semi", maintain_order="left").drop("_week")


def _corrections(tracks: Tracks, labels: pl.DataFrame, channels: tuple[Channel, ...]) -> Lesson | None:
    """The labelled halts alone, if they are a minority: the others are then unchecked, and not known to be traffic."""
    view = lesson(tracks, labels, channels, CORRECTION_WEIGHT)
    standstills = view.pieces.filter("standing", pl.col("activity").is_not_null(), pl.col("duration") >= 20)
    labelled_s = standstills.filter(pl.col("activity") != DRIVING)["duration"].sum()
    if 2 * labelled_s >= standstills["duration"].sum():
        return None
    return replace(view, pieces=view.pieces.with_columns(pl.col("activity").replace(DRIVING, None)))


def _completed(labels: pl.DataFrame, fixes: pl.DataFrame) -> pl.DataFrame:
    """The labels, and the built-in model's halts that overlap none of them."""
    halts = schema.conform(find_activities(fixes).halts, schema.LABELS)
    given = labels.select("vehicle", label_start="start", label_end="end")
    halts = halts.join_asof(
        given, left_on="end", right_on="label_start", by="vehicle", allow_exact_matches=False, check_sortedness=False
    )
    free = halts.filter((pl.col("label_end") <= pl.col("start")).fill_null(True))
    return pl.concat([labels, schema.conform(free, schema.LABELS)]).sort("vehicle", "start")


def _activities(pieces: pl.DataFrame) -> dict[str, bool]:
    """Whether each activity is purposeful. A halt that is no stop is traffic, unless the labels have finer names."""
    check_classes(pieces)
    activities = dict(pieces.select("activity", "purposeful").unique().sort("activity").rows())
    if {name for name, purposeful in activities.items() if not purposeful} <= {DRIVING, "traffic"}:
        activities.pop(DRIVING, None)
        activities["traffic"] = False
    return activities


def _blocks(pieces: pl.DataFrame, degrees: float) -> Ints:
    """The number of each piece's block of the map, among the blocks that hold any."""
    row, column = (np.floor(pieces[name].to_numpy() / degrees).astype(int) for name in ("lat", "lon"))
    return np.unique(row * 10**6 + column, return_inverse=True)[1]


def _folds(pieces: pl.DataFrame) -> Ints:
    block = _blocks(pieces, BLOCK_DEGREES)
    # With too few places to hold some out, hours are held out instead.
    return (block if block.max() >= 3 * FOLDS else pieces["start"].dt.epoch("s").to_numpy() // 3600) % FOLDS


def _second_look(
    views: Sequence[Lesson], held_out: Floats, boosting: Boosting, seed: int
) -> tuple[Trees | None, dict[str, float]]:
    """Trees that correct the first look, and the share of its loss that each context feature removes."""
    random = np.random.default_rng(seed)
    tables, rows = [], []
    logits = np.split(held_out, np.cumsum([len(view.pieces) for view in views])[:-1])
    for (view, logit), error in product(zip(views, logits, strict=True), PLACE_ERRORS):
        # The first look errs by whole places, and does so more in a new town. Shifts teach the second to notice.
        places = _blocks(view.pieces, BLOCK_DEGREES / 3 * random.uniform(0.8, 1.2))
        shifted = logit + random.normal(0, error, len(places))[places].astype(np.float32)
        pieces = view.pieces.with_columns(logit=shifted, weight=view.weight).filter(pl.col("interval") <= MAX_TRACED_S)
        # Once with the whole fleet for context, and once with as little as a new or small fleet has.
        small = [(part, view.group_passes[group]) for (group,), part in pieces.group_by("group", maintain_order=True)]
        for part, passes in [(pieces, merge_passes(view.group_passes)), *small]:
            tables.append(context_features(part, Fleet(part, passes))[part["activity"].is_not_null().to_numpy()])
            rows.append(part.drop_nulls("activity").select("purposeful", "logit", "weight"))
    if sum(map(len, rows)) < MIN_CONTEXT_PIECES:
        return None, {}
    features, (target, logit, weight) = np.concatenate(tables), (column.to_numpy() for column in pl.concat(rows))
    trees, gain = boosting.grow(features, target, weight, np.arange(len(target)), seed, start=TRUST * logit)
    sign = np.where(target, -1, 1)
    second = TRUST * logit + trees.predict(features)[:, 0]
    before, after = (np.logaddexp(0, sign * look) @ weight for look in (logit, second))
    return trees, dict(zip(CONTEXT_NAMES[1:], gain[1:] * max(1 - after / before, 0), strict=True))
