"""From judged pieces to whole halts, each with one activity."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from waystop.activities.model import PROBABILITY
from waystop.core.activities import DRIVING
from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.schema import FOUND_HALTS, SECOND_US

# Slowing down for less than this, without standing, is no halt.
MIN_CREEP_S = 15
# Stops this long on both sides of a break are one, if the break is as small as a bad receiver can make it.
LONG_S, DRIFT_S, DRIFT_M = 180, 90, 80.0


def join_pieces(pieces: pl.DataFrame, activities: dict[str, bool], bridge_s: float) -> pl.DataFrame:
    """Whole halts, with the columns of FOUND_HALTS and VERDICT and a probability for each activity.

    Besides FOUND_HALTS, a piece has `belief` (that it is purposeful), `touches` (the one before), `standing`,
    `reason`, `rank` (the piece that ranks highest speaks for the halt), and its share of each activity if it were
    purposeful, or were not. Stops at most `bridge_s` apart are joined, with whatever lies between them.
    """
    start, end = (pieces[name].dt.epoch("us").to_numpy() // SECOND_US for name in ("start", "end"))
    weight = end - start + 1e-3
    belief = pieces["belief"].to_numpy()
    purposeful, linked = _bridge(pieces, belief > 0.5, start, end, bridge_s)

    names, is_purposeful = list(activities), np.array(list(activities.values()))
    shares = pieces.select(PROBABILITY + name for name in names).to_numpy()
    # Within a stop, the activity may change only where the ignition does: elsewhere a change is mostly noise.
    switched = _changes(pieces["evidence"].eq("signal").to_numpy())
    first = np.flatnonzero(~linked | _changes(purposeful) | switched | ~purposeful)
    fits = is_purposeful == purposeful[first, None]
    activity = np.where(fits, _sums(shares * weight[:, None], first), -1).argmax(axis=1)
    opens = ~linked[first] | _changes(activity)
    first, activity = first[opens], activity[opens]

    last, total = np.append(first, len(pieces))[1:] - 1, _sums(weight, first)
    halts = _outline(pieces, first, last, weight)
    sure = _sums(belief * weight, first) / total
    sure = np.where(purposeful[first], np.maximum(sure, belief[halts["piece"].to_numpy()]), sure)
    chances = (
        _sums(shares * weight[:, None], first)
        / total[:, None]
        * np.where(is_purposeful, sure[:, None], 1 - sure[:, None])
    )
    lasting = purposeful[first] | (_sums(pieces["standing"].to_numpy(), first) > 0) | (total >= MIN_CREEP_S)
    return (
        halts.drop("piece")
        .with_columns(
            *(pl.Series(PROBABILITY + name, chance, pl.Float32) for name, chance in zip(names, chances.T, strict=True)),
            activity=pl.Series(names).gather(activity),
            purposeful=purposeful[first],
            confidence=np.where(purposeful[first], sure, 1 - sure).round(3),
        )
        .filter(lasting & (np.array(names) != DRIVING)[activity])
    )


def _bridge(pieces: pl.DataFrame, purposeful: Bools, start: Ints, end: Ints, bridge_s: float) -> tuple[Bools, Bools]:
    """Which pieces are part of a stop, and which follow the piece before without a break."""
    linked = pieces["touches"].to_numpy()
    opens = purposeful & (~linked | _changes(purposeful))
    first, last = np.flatnonzero(opens), np.flatnonzero(purposeful & np.roll(opens | ~purposeful, -1))
    if len(last) < len(first):
        last = np.append(last, len(pieces) - 1)
    before, after = last[:-1], first[1:]
    break_s, lasted_s = start[after] - end[before], end[last] - start[first]
    moved_m = pieces["driven_m"].to_numpy()[after] - pieces["driven_end_m"].to_numpy()[before]
    drift = (np.minimum(lasted_s[:-1], lasted_s[1:]) >= LONG_S) & (break_s <= DRIFT_S) & (moved_m <= DRIFT_M)
    vehicle = pieces["vehicle"]
    joined = (drift | (break_s <= bridge_s)) & (vehicle.gather(before) == vehicle.gather(after)).to_numpy()
    marks = np.zeros(len(pieces) + 1, np.int8)
    marks[before[joined] + 1] += 1
    marks[after[joined] + 1] -= 1
    between = np.cumsum(marks[:-1], dtype=np.int8) > 0
    return purposeful | between, linked | between


def _outline(pieces: pl.DataFrame, first: Ints, last: Ints, weight: Floats) -> pl.DataFrame:
    """Each halt's ends, with the position of its longest piece and the reason of its highest ranking one."""
    longest = _best(weight, first)
    speaker = _best(pieces["rank"].to_numpy() * 2.0**21 + np.minimum(weight, 2**21 - 1), first)
    rows: dict[str, Sequence[int] | Ints] = dict.fromkeys(FOUND_HALTS, first)
    rows |= {"end": last, "driven_end_m": last, "lat": longest, "lon": longest, "evidence": speaker, "reason": speaker}
    halts = pl.DataFrame([pieces[name].gather(at) for name, at in rows.items()])
    return halts.with_columns(truncated=halts["truncated"] | pieces["truncated"].gather(last), piece=speaker)


def _best(score: Floats, first: Ints) -> Ints:
    """The row with the highest score in each run. Scores count in whole numbers below 2^31."""
    packed = (score.astype(np.int64) << 32) + np.arange(len(score))
    return np.maximum.reduceat(packed, first) & (2**32 - 1)


def _sums(values: Floats, first: Ints) -> Floats:
    return np.add.reduceat(values, first, axis=0, dtype=float)


def _changes(values: Bools | Ints) -> Bools:
    return values != np.roll(values, 1)  # type: ignore[no-any-return]
