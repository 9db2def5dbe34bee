"""Features of a halt from what the first look made of its own vehicle's halts just before and after."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Floats
from waystop.core.jit import kernel

REACH_S = 240.0
MAX_NEIGHBOURS = 32

SIDE = ("belief", "gap", "duration", "second_belief", "rival_30m", "rival_100m", "rival_220m", "to_stop",
        "spell_best", "spell_mean")  # fmt: skip
BELIEF, GAP, DURATION, SECOND_BELIEF, RIVAL_30M, RIVAL_100M, RIVAL_220M, TO_STOP, BEST, MEAN = range(len(SIDE))
NAMES = tuple(f"{side}_{name}" for side in ("before", "after") for name in SIDE)


class _Pieces(NamedTuple):
    vehicle: Floats
    start: Floats
    end: Floats
    belief: Floats
    driven_m: Floats
    touches: Floats
    standing: Floats


def belief_of(logit: pl.Expr) -> pl.Expr:
    """The probability that a halt is purposeful."""
    return 1 / (1 + (-logit.cast(pl.Float64)).exp())


def sequence_features(pieces: pl.DataFrame) -> Floats:
    """A row of NAMES for each piece."""
    features = np.full((len(pieces), 2, len(SIDE)), np.nan, np.float32)
    numbers = pieces.with_columns(
        pl.col("vehicle").rle_id(), pl.col("start", "end").dt.epoch("s"), belief=belief_of(pl.col("logit"))
    )
    _follow(_Pieces(*(numbers[name].cast(pl.Float64).to_numpy(writable=True) for name in _Pieces._fields)), features)
    return features.reshape(len(pieces), len(NAMES))


@kernel
def _follow(pieces: _Pieces, features: Floats) -> None:
    vehicle, start, end, belief, driven_m, touches, standing = pieces
    for i in range(len(vehicle)):
        for side in range(2):
            row, way = features[i, side], 2 * side - 1
            j, unbroken, total, lasted = i + way, True, 0.0, 0.0
            row[RIVAL_30M] = row[RIVAL_100M] = row[RIVAL_220M] = 0
            while 0 <= j < len(vehicle) and vehicle[j] == vehicle[i] and abs(j - i) <= MAX_NEIGHBOURS:
                gap, apart = start[max(i, j)] - end[min(i, j)], abs(driven_m[j] - driven_m[i])
                if gap > REACH_S:
                    break
                if j == i + way:
                    row[BELIEF], row[GAP], row[DURATION] = belief[j], gap, end[j] - start[j]
                elif j == i + 2 * way:
                    row[SECOND_BELIEF] = belief[j]
                # Stops are seldom close together, so a better candidate near by counts against this one.
                if standing[j] and apart < 220:
                    rival = RIVAL_30M if apart < 30 else RIVAL_100M if apart < 100 else RIVAL_220M
                    row[rival] = max(row[rival], belief[j])
                if standing[j] and belief[j] > 0.7 and math.isnan(row[TO_STOP]):
                    row[TO_STOP] = apart
                unbroken = unbroken and touches[j + 1 - side] > 0
                if unbroken:
                    total, lasted = total + belief[j] * (end[j] - start[j]), lasted + end[j] - start[j]
                    row[BEST], row[MEAN] = row[BEST] if row[BEST] > belief[j] else belief[j], total / lasted
                j += way
