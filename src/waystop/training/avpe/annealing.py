"""Tuning a detector by simulated annealing on the Dice overlap of its halts with the labels."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import dual_annealing

from waystop.activities.avpe.rows import Rows
from waystop.core.activities import DRIVING
from waystop.core.arrays import Floats
from waystop.core.progress import progress
from waystop.core.schema import SECOND_US
from waystop.core.tracks import Tracks
from waystop.halts.cbsmot import CBSMoT
from waystop.halts.detector import Detector, Spans
from waystop.halts.gve import GVE
from waystop.halts.registry import as_detector
from waystop.halts.sta import STA
from waystop.training.labels import majority

TRIALS = 300


class Space(NamedTuple):
    """The range of each parameter, searched on a logarithmic scale, and the detector that their values give."""

    ranges: list[tuple[float, float]]
    detector: Callable[..., Detector]


SPACES = {
    "gve": Space(
        [(2, 20), (0.01, 5), (1.1, 30)],
        lambda buffer, alpha, excess: GVE(round(buffer), alpha, round(round(buffer) * excess, 2)),
    ),
    "sta": Space([(2, 20), (0.05, 100)], lambda buffer, threshold: STA(round(buffer), threshold)),
    "cbsmot": Space(
        [(0.02, 0.98), (1, 300), (0.1, 50)],
        lambda area, seconds, eps: CBSMoT(area, timedelta(seconds=round(seconds)), eps),
    ),
}


def dice_scorer(tracks: Tracks, labels: pl.DataFrame) -> Callable[[Detector], float]:
    """Scores a detector by Dice between the rows in its halts and the rows that are not driving, over all vehicles."""
    rows, fixes = Rows.of(tracks), np.arange(len(tracks))
    last_row_us = tracks.time + (rows.count - 1).clip(0) * SECOND_US
    activity = majority(labels, tracks, Spans(fixes, fixes, tracks.time, last_row_us))["activity"]
    counts = rows.count * np.array([activity.is_not_null(), (activity != DRIVING).fill_null(False)])
    before = counts.cumsum(axis=1) - counts
    # A halt ends with the first row of its last fix.
    through, not_driving = before + counts.clip(0, 1), counts[1].sum()

    def dice(detector: Detector) -> float:
        spans = detector.detect(tracks)
        in_halts, in_both = (through[:, spans.last] - before[:, spans.first]).sum(axis=1)
        return float(2 * in_both / max(in_halts + not_driving, 1))

    return dice


def tuned(tracks: Tracks, labels: pl.DataFrame, name: str | Detector, seed: int) -> Detector:
    """A detector named in SPACES, with the best parameters that annealing finds. Any other is taken as it is."""
    if not isinstance(name, str) or name not in SPACES:
        return as_detector(name)
    space, dice = SPACES[name], dice_scorer(tracks, labels)

    def detector(logarithms: Floats) -> Detector:
        return space.detector(*np.exp(logarithms).round(3).tolist())

    def loss(logarithms: Floats) -> float:
        next(trials, None)
        return -100 * dice(detector(logarithms))

    trials = progress(range(TRIALS), f"Tuning {name}", unit="trial")
    best = dual_annealing(loss, np.log(space.ranges), maxfun=TRIALS, initial_temp=10, no_local_search=True, rng=seed)
    return detector(best.x)
