"""Choosing features: mRMR ranks them, folds of whole journeys score each count, and Kneedle picks one."""

import numpy as np
from kneed import KneeLocator

from waystop.core.arrays import Array, Floats, Ints
from waystop.core.schema import SECOND_US
from waystop.core.threads import in_threads
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans
from waystop.training.avpe.classifiers import Fit
from waystop.training.scores import weighted_auc

BINS = 10
FOLDS = 10
JOURNEY_BREAK_S = 1800
# The shape of the curve is clear long before this many halts; the final classifier learns from all.
MAX_FOLD_HALTS = 4000


def mrmr(features: Floats, classes: Array) -> list[int]:
    """The columns in order of minimal redundancy and maximal relevance. Constant columns come last."""
    binned = [_bins(column) for column in np.asarray(features, float).T]
    target = np.unique(classes, return_inverse=True)[1]
    left = [i for i, column in enumerate(binned) if column.any()]
    constant = [i for i in range(len(binned)) if i not in left]
    relevance = {i: _mutual_information(binned[i], target) for i in left}
    redundancy, ranking = dict.fromkeys(left, 0.0), list[int]()
    while left:
        ranking.append(max(left, key=lambda i: relevance[i] - redundancy[i] / max(len(ranking), 1)))
        left.remove(ranking[-1])
        for i in left:
            redundancy[i] += _mutual_information(binned[i], binned[ranking[-1]])
    return ranking + constant


def journeys_of(tracks: Tracks, spans: Spans) -> Ints:
    """A number for each halt. A journey ends with its vehicle's log, a long halt or a long silence."""
    ends = tracks.steps.duration_s > JOURNEY_BREAK_S
    ends[spans.last[spans.end - spans.start > JOURNEY_BREAK_S * SECOND_US]] = True
    ends[tracks.offsets[1:] - 1] = True
    return np.searchsorted(np.flatnonzero(ends), spans.first)


def folds_of(journeys: Ints, seed: int) -> Ints:
    """A fold for each halt that keeps journeys whole. A lone journey is cut into stretches."""
    distinct, journey = np.unique(journeys, return_inverse=True)
    if len(distinct) == 1:
        return np.arange(len(journeys)) * FOLDS // len(journeys)
    return np.random.default_rng(seed).permutation(len(distinct))[journey] % FOLDS


def auc_by_count(features: Floats, classes: Ints, folds: Ints, fit: Fit, seed: int) -> dict[int, float]:
    """Cross-validated AUC against the number of features: every count up to 6, then steps of a third."""
    total, n_classes = features.shape[1], int(classes.max()) + 1
    counts = sorted({min(count, total) for count in (*range(1, 6), *(int(6 * (4 / 3) ** k) for k in range(20)))})
    chances = np.zeros((len(counts), len(classes), n_classes))

    def predict(fold: int) -> None:
        held, known = folds == fold, np.random.default_rng(seed).permutation(np.flatnonzero(folds != fold))
        known = known[:MAX_FOLD_HALTS]
        ranking = mrmr(features[known], classes[known])
        for count, predicted in zip(counts, chances, strict=True):
            chosen = features[:, ranking[:count]]
            predicted[held] = fit(chosen[known], classes[known], n_classes, seed)[0].predict(chosen[held])

    in_threads(predict, np.unique(folds).tolist(), "Choosing features")
    return {count: round(weighted_auc(classes, predicted), 4) for count, predicted in zip(counts, chances, strict=True)}


def knee(auc: dict[int, float]) -> int:
    """Where more features stop paying, by Kneedle. A curve with no knee gives its best count."""
    best = max(auc, key=auc.__getitem__)
    rising = np.maximum.accumulate(list(auc.values()))
    if len(auc) < 3 or rising[0] == rising[-1]:
        return best
    return int(KneeLocator(list(auc), rising, curve="concave", direction="increasing", online=True).knee or best)


def _bins(values: Floats) -> Ints:
    """Few values stay as they are; others fall into bins that hold about equally many."""
    edges = np.unique(values)
    if len(edges) > BINS:
        inner = np.quantile(values, np.arange(1, BINS) / BINS, method="lower")
        # Even a value that fills nine tenths of the column is set apart from the rest.
        edges = np.unique(np.minimum(inner, edges[-2]))
    return np.searchsorted(edges, values)


def _mutual_information(a: Ints, b: Ints) -> float:
    width = b.max() + 1
    joint = np.bincount(a * width + b, minlength=(a.max() + 1) * width).reshape(-1, width) / len(a)
    independent, seen = np.outer(joint.sum(axis=1), joint.sum(axis=0)), joint > 0
    return float(joint[seen] @ np.log(joint[seen] / independent[seen]))
