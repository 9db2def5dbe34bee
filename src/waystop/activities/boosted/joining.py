"""From judged pieces to whole halts, each with one activity."""

import numpy as np
import polars as pl

from waystop.activities.model import PROBABILITY
from waystop.core.activities import DRIVING
from waystop.core.arrays import Array, Bools, Floats, Ints
from waystop.core.schema import FOUND_HALTS, SECOND_US, WORD
from waystop.core.sphere import distance_between

# Slowing down for less than this, without standing, is no halt.
MIN_CREEP_S = 15
# The doubt, in logits over five seconds, that it takes to break a stop in two.
MAX_DOUBT = 1.5
# Two long stops are one if the break between them is as small as a bad receiver can make it.
LONG_S, DRIFT_S, DRIFT_M = 180, 120, 40.0


def join_pieces(pieces: pl.DataFrame, activities: dict[str, bool], min_stop_s: float) -> pl.DataFrame:
    """Whole halts, with the columns of FOUND_HALTS and VERDICT and a probability for each activity.

    Besides FOUND_HALTS, a piece has the `logit` of being purposeful, `touches` (the one before), `standing`, a
    `reason`, a `rank` (the highest speaks for the halt), and each activity's share among those of its sort.
    """
    start, end = (pieces[name].to_physical().to_numpy() // SECOND_US for name in ("start", "end"))
    weight = end - start + 1e-3
    purposeful, linked = _stops(pieces, start, end, min_stop_s)
    names, sorts = np.array(list(activities)), np.array(list(activities.values()))
    shares = np.column_stack([pieces[PROBABILITY + name].to_numpy() * weight for name in activities])

    # Within a stop, the activity may change only where the ignition does: elsewhere a change is mostly noise.
    switched = _changes(pieces["evidence"].eq("signal").to_numpy())
    first = np.flatnonzero(~linked | _changes(purposeful) | switched | ~purposeful)
    activity = np.where(sorts == purposeful[first, None], _sums(shares, first), -1).argmax(axis=1)
    opens = ~linked[first] | _changes(activity)
    first, activity = first[opens], activity[opens]

    stop, total = purposeful[first], _sums(weight, first)
    speaker = _best(pieces["rank"].to_numpy() * 2.0**21 + np.minimum(weight, 2**21 - 1), first)
    belief = 0.5 + 0.5 * np.tanh(pieces["logit"].to_numpy() / 2)
    # A halt is as sure a stop as its most telling piece; one that was too short for a stop is at best a toss-up.
    mean = _sums(belief * weight, first) / total
    chance = np.where(stop, np.maximum(mean, belief[speaker]), np.minimum(mean, 0.5))
    chances = _sums(shares, first) / total[:, None] * np.where(sorts, chance[:, None], 1 - chance[:, None])
    halts = _outline(pieces, first, _best(weight, first), speaker).with_columns(
        *(pl.Series(PROBABILITY + name, column, pl.Float32) for name, column in zip(names, chances.T, strict=True)),
        activity=pl.Series(list(activities), dtype=WORD).gather(activity),
        purposeful=stop,
        confidence=np.where(stop, chance, 1 - chance).round(3),
    )
    # The moments of rolling in to a stop and pulling away from it are no traffic, however slow they look.
    beside_stop = (linked[first] & np.roll(stop, 1)) | np.roll(linked[first] & stop, -1)
    stood = (_sums(pieces["standing"].to_numpy(), first) > 0) & ~(beside_stop & (names == "traffic")[activity])
    return halts.filter((stop | stood | (total >= MIN_CREEP_S)) & (names != DRIVING)[activity])


def _stops(pieces: pl.DataFrame, start: Ints, end: Ints, min_stop_s: float) -> tuple[Bools, Bools]:
    """Which pieces are part of a stop, and which follow the piece before without a break."""
    logit, linked = pieces["logit"].to_numpy(), pieces["touches"].to_numpy()
    first, last = _runs(logit > 0, linked)
    before, after = last[:-1], first[1:]
    # Whole thousandths add up exactly, so that a vehicle's result does not depend on those before it.
    doubt = np.cumsum(1000 * ((-logit).clip(0) * np.sqrt((end - start) / 5) + 99 * ~linked), dtype=int)
    between = _spread(before + 1, after + 1, doubt[after] - doubt[before] <= 1000 * MAX_DOUBT, len(pieces))

    first, last = _runs((logit > 0) | between, linked)
    long = end[last] - start[first] >= LONG_S
    before, after = last[long][:-1], first[long][1:]
    brief = np.flatnonzero(start[after] - end[before] <= DRIFT_S)
    before, after = before[brief], after[brief]
    ends = (pl.lit(pieces[name].gather(rows)) for rows in (before, after) for name in ("lat", "lon"))
    same = pieces["vehicle"].gather(before) == pieces["vehicle"].gather(after)
    drift = pl.select((distance_between(*ends) <= DRIFT_M) & same).to_series().to_numpy()
    between |= _spread(before + 1, after + 1, drift, len(pieces))

    purposeful, linked = (logit > 0) | between, linked | between
    first, last = _runs(purposeful, linked)
    cut, rank = pieces["truncated"].to_numpy(), pieces["rank"].to_numpy()
    signs = np.concatenate([[0], np.cumsum(rank > 1)])
    short = (end[last] - start[first] < min_stop_s) & ~cut[first] & ~cut[last] & (signs[last + 1] == signs[first])
    return purposeful & ~_spread(first, last + 1, short, len(pieces)), linked


def _outline(pieces: pl.DataFrame, first: Ints, longest: Ints, speaker: Ints) -> pl.DataFrame:
    """Each halt's ends, with the position of its longest piece and the reason of the one that speaks for it."""
    last = np.append(first, len(pieces))[1:] - 1
    rows = dict.fromkeys(FOUND_HALTS, first)
    rows |= {"end": last, "driven_end_m": last, "lat": longest, "lon": longest, "evidence": speaker, "reason": speaker}
    halts = pl.DataFrame([pieces[name].gather(at) for name, at in rows.items()])
    return halts.with_columns(truncated=halts["truncated"] | pieces["truncated"].gather(last))


def _runs(member: Bools, linked: Bools) -> tuple[Ints, Ints]:
    """The first and last row of each unbroken run of members."""
    follows = member & linked & np.roll(member, 1)
    return np.flatnonzero(member & ~follows), np.flatnonzero(member & ~np.roll(follows, -1))


def _spread(first: Ints, stop: Ints, chosen: Bools, length: int) -> Bools:
    """Which rows lie in the chosen ranges."""
    marks = np.zeros(length + 1, np.int8)
    marks[first[chosen]] += 1
    marks[stop[chosen]] -= 1
    return np.cumsum(marks[:-1], dtype=np.int8) > 0


def _best(score: Floats, first: Ints) -> Ints:
    """The row with the highest score in each run. Scores count in whole numbers below 2^31."""
    return np.maximum.reduceat((score.astype(np.int64) << 32) + np.arange(len(score)), first) & (2**32 - 1)


def _sums(values: Array, first: Ints) -> Floats:
    return np.add.reduceat(values, first, axis=0, dtype=float)


def _changes(values: Array) -> Bools:
    return np.not_equal(values, np.roll(values, 1))
