"""Whether the track comes back. A walk to a door ends where it began, and a short drive to the next door does not."""

import math

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Steps

# The track is looked at so many seconds before a halt and after it.
MARKS_S = (3.0, 6.0, 10.0, 15.0, 20.0, 30.0, 40.0, 50.0, 60.0, 80.0, 100.0, 120.0)
WINDOWS = ((0, 5), (2, 8), (4, 11), (0, 11))
NAMES = tuple(
    f"{measure}_{MARKS_S[low]:.0f}_to_{MARKS_S[high]:.0f}s"
    for low, high in WINDOWS
    for measure in ("separation", "been_at_end", "back_at_start")
)
_MARKS = len(MARKS_S)


@helper
def _trail(steps: Steps, step: int, way: int, east: float, north: float, trail: Floats) -> None:
    """Where the track is at each mark, going forwards (1) or backwards (-1). Past its end, infinitely far."""
    elapsed, mark = 0.0, 0
    while mark < _MARKS and step >= 0 and not math.isnan(steps.length_m[step]):
        east, north = east + way * steps.east_m[step], north + way * steps.north_m[step]
        elapsed, step = elapsed + steps.duration_s[step], step + way
        while mark < _MARKS and elapsed >= MARKS_S[mark]:
            trail[0, mark], trail[1, mark] = east, north
            mark += 1
    for unreached in range(mark, _MARKS):
        trail[0, unreached] = trail[1, unreached] = way * 1e6


@kernel
def measure_returns(steps: Steps, first: Ints, last: Ints, chosen: Ints, features: Floats) -> None:
    """Fill in NAMES for the chosen spans: how near the track before comes to that after, and each to the far end."""
    before, after = np.empty((2, _MARKS), np.float32), np.empty((2, _MARKS), np.float32)
    for span in chosen:
        east = north = 0.0
        for i in range(first[span], last[span]):
            east, north = east + steps.east_m[i], north + steps.north_m[i]
        _trail(steps, first[span] - 1, -1, 0.0, 0.0, before)
        _trail(steps, last[span], 1, east, north, after)
        for window, (low, high) in enumerate(WINDOWS):
            apart = been = back = 1e10
            for a in range(low, high + 1):
                been = min(been, (before[0, a] - east) ** 2 + (before[1, a] - north) ** 2)
                back = min(back, after[0, a] ** 2 + after[1, a] ** 2)
                for b in range(low, high + 1):
                    apart = min(apart, (before[0, a] - after[0, b]) ** 2 + (before[1, a] - after[1, b]) ** 2)
            for column, square in enumerate((apart, been, back)):
                features[span, 3 * window + column] = math.sqrt(square) if square < 1e10 else math.nan
