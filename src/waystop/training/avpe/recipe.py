"""The AVPE paper's recipe, whole and in parts."""

from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from waystop.activities.avpe.features import Feature, list_features, measure_features
from waystop.activities.avpe.model import AvpeModel
from waystop.activities.avpe.rows import Rows
from waystop.cleaning.clean import to_tracks
from waystop.core.errors import require
from waystop.core.tracks import Tracks
from waystop.halts.detector import Detector
from waystop.halts.merging import Merged
from waystop.halts.registry import as_detector
from waystop.halts.survey import span_table
from waystop.reading.fixes import read
from waystop.training.avpe.annealing import SPACES, tuned
from waystop.training.avpe.classifiers import Fit, fit_forest, fit_svm
from waystop.training.avpe.selection import auc_by_count, folds_of, journeys_of, knee, mrmr
from waystop.training.labels import check_classes, labelled, majority
from waystop.training.signals import channels_of

# Each classifier's fit, and its quicker fit for the hundred or so trials that choose the number of features.
CLASSIFIERS: dict[str, tuple[Fit, Fit]] = {
    "forest": (fit_forest, partial(fit_forest, trees=20)),
    "svm": (fit_svm, fit_svm),
}


def train_avpe(
    fixes: pl.DataFrame,
    labels: pl.DataFrame,
    *,
    detector: str | Detector = "gve",
    merge_within: timedelta = timedelta(seconds=5),
    classifier: str = "forest",
    seed: int = 0,
) -> AvpeModel:
    """Learn as the paper does. `gve`, `sta` and `cbsmot` are tuned first; any other detector is used as it is."""
    tracks = to_tracks(fixes)
    return fit_avpe(tracks, labels, Merged(tuned(tracks, labels, detector, seed), merge_within), classifier, seed)


def fit_avpe(tracks: Tracks, labels: pl.DataFrame, detector: Detector, classifier: str, seed: int) -> AvpeModel:
    """Choose features and fit the classifier, on the halts that have one label in over half their time."""
    require(classifier in CLASSIFIERS, f"There is no classifier {classifier!r}. Choose from {', '.join(CLASSIFIERS)}.")
    spans = detector.detect(tracks)
    truth = majority(labels, tracks, spans)
    kept = (truth["share"] > 0.5).fill_null(False).to_numpy()
    truth = truth.filter(kept)
    check_classes(truth)
    activities = dict(truth.select("activity", "purposeful").unique().sort("activity").iter_rows())
    classes = truth["activity"].rank("dense").to_numpy().astype(np.int64) - 1

    candidates = _candidates(tracks)
    values = measure_features(tracks, spans, candidates)[kept]
    typical = np.array([pl.Series(column, nan_to_null=True).median() or 0.0 for column in values.T])
    values = np.where(np.isnan(values), typical, values)

    fit, quick_fit = CLASSIFIERS[classifier]
    auc = auc_by_count(values, classes, folds_of(journeys_of(tracks, spans)[kept], seed), quick_fit, seed)
    chosen = mrmr(values, classes)[: knee(auc)]
    fitted, weights = fit(values[:, chosen], classes, len(activities), seed)
    features, shares = [candidates[i] for i in chosen], weights / (weights.sum() or 1)
    importances = {str(features[i]): round(float(shares[i]), 4) for i in np.argsort(-shares, kind="stable")}
    return AvpeModel(detector, features, activities, fitted, typical[chosen], importances, auc)


def anneal(fixes: Any, labels: Any, detector: str = "gve", *, seed: int = 0) -> Detector:
    """`gve`, `sta` or `cbsmot`, with the parameters whose halts best cover the time that is not driving."""
    require(detector in SPACES, f"Annealing tunes {', '.join(SPACES)}; it cannot tune {detector!r}.")
    fixes, labels = labelled(fixes, labels)
    return tuned(to_tracks(fixes), labels, detector, seed)


def align(fixes: Any) -> pl.DataFrame:
    """A row for each second, with the latest position and signals. There is none where the latest fix has expired."""
    return Rows.of(to_tracks(read(fixes))).table()


def halt_features(fixes: Any, detector: str | Detector = "gve") -> pl.DataFrame:
    """The vehicle, start and end of each halt, and all of the paper's features."""
    tracks = to_tracks(read(fixes))
    spans, features = as_detector(detector).detect(tracks), _candidates(tracks)
    values = pl.DataFrame(measure_features(tracks, spans, features), list(map(str, features)), orient="row")
    return span_table(tracks, tracks.vehicle_of(spans.first), spans.start, spans.end).hstack(values.fill_nan(None))


def _candidates(tracks: Tracks) -> list[Feature]:
    return list_features(channels_of(tracks), tracks.signals.schema)
