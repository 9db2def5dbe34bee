"""AVPE's detectors, merge thresholds and classifiers side by side, as in the paper's tables."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from waystop.cleaning.clean import to_tracks
from waystop.core.errors import require
from waystop.core.progress import progress
from waystop.halts.merging import Merged
from waystop.training.avpe.annealing import SPACES, dice_scorer, tuned
from waystop.training.avpe.recipe import CLASSIFIERS, fit_avpe
from waystop.training.evaluation import assess
from waystop.training.labels import labelled
from waystop.training.signals import with_signals

PAPER_THRESHOLDS = tuple(timedelta(seconds=seconds) for seconds in (0, 5, 10, 20))


def compare(
    fixes: Any,
    labels: Any,
    *,
    detectors: Sequence[str] = tuple(SPACES),
    merge_within: Sequence[timedelta] = PAPER_THRESHOLDS,
    classifiers: Sequence[str] = tuple(CLASSIFIERS),
    signals: Sequence[str] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """A row of scores for each combination, trained on two thirds of the labelled vehicles and scored on the rest."""
    fixes, labels = labelled(fixes, labels)
    vehicles = labels["vehicle"].unique().sort()
    require(len(vehicles) > 1, "A comparison holds vehicles out, so it needs labels for two or more.")
    order = np.random.default_rng(seed).permutation(len(vehicles))
    held, known = (pl.col("vehicle").is_in(vehicles.filter(rows).implode()) for rows in (order % 3 == 0, order % 3 > 0))
    fixes = with_signals(fixes, signals)
    tracks, test_fixes, test_labels = to_tracks(fixes.filter(known)), fixes.filter(held), labels.filter(held)
    dice = dice_scorer(to_tracks(test_fixes), test_labels)

    bases = {name: tuned(tracks, labels, name, seed) for name in detectors}
    variants, rows = list(product(bases, merge_within, classifiers)), []
    for name, within, classifier in progress(variants, "Comparing", unit="model"):
        model = fit_avpe(tracks, labels, Merged(bases[name], within), classifier, seed)
        setting = {"detector": name, "merge_s": within.total_seconds(), "classifier": classifier}
        fitted = {"dice": round(dice(model.detector), 4), "features": len(model.features)}
        rows.append(setting | fitted | assess(test_fixes, test_labels, model).scores)
    return pl.DataFrame(rows, infer_schema_length=None)
