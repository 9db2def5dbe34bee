"""Kinds of day, by k-means on what is done in each part of the day."""

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import require
from waystop.patterns.outline import count_parts
from waystop.patterns.slots import Slots
from waystop.patterns.words import describe_rhythm

MOST_TYPES = 50
_MOST_CHOSEN = 12
_WINDOW_H = 2
_POWER = 0.4
_DAYS_TO_FIT_ON = 1000
_TRIES = 4
_LEAST_GAIN = 0.18
_MUCH_SCATTER = 0.14


def find_day_types(slots: Slots, n_types: int | None, seed: int) -> tuple[Ints, Ints]:
    """Each day's type, from 0 for the commonest, and for each type the row nearest its centre."""
    require(n_types is None or 1 <= n_types <= MOST_TYPES, f"The number of day types must be from 1 to {MOST_TYPES}.")
    points = _profiles(slots.sample(_DAYS_TO_FIT_ON))
    candidates = _grow(points, n_types or min(_MOST_CHOSEN, max(2, len(points) // 5)), np.random.default_rng(seed))
    centres = candidates[-1] if n_types else _choose(points, candidates)
    squares = np.concatenate([_squared_distances(_profiles(batch), centres) for batch in slots.batches()])
    nearest = squares.argmin(axis=1)
    sizes = np.bincount(nearest)
    order = np.argsort(-sizes, kind="stable")
    central = [np.where(nearest == kind, squares[:, kind], np.inf).argmin() for kind in order if sizes[kind]]
    return np.argsort(order)[nearest], np.array(central)


def describe_day_types(slots: Slots, counts: Ints, representatives: Ints) -> pl.DataFrame:
    """A row for each type, from its counts by activity and slot."""
    days = counts[:, :, 0].sum(axis=1)
    described = [describe_rhythm(rhythm, slots.layout) for rhythm in counts / days[:, None, None]]
    types = {"day_type": np.arange(len(days)) + 1, "days": days, "share": days / len(slots), "description": described}
    shown = slots.days[representatives].select("vehicle", "date", row=pl.Series(representatives))
    return pl.DataFrame(types).hstack(shown)


def _profiles(slots: Slots) -> Floats:
    """The time given to each activity around every third hour.

    Soft windows forgive a stop that comes a little later. The power lets short activities count.
    """
    layout, hours = slots.layout, 24 * slots.layout.days_per_row
    edges = np.arange(hours + 1) * layout.n_slots // hours
    hourly = count_parts(slots.grid, len(layout.activities), np.tile(edges, (len(slots), 1))) / layout.n_slots
    apart_h = np.arange(1, hours, 3)[:, None] - np.arange(hours)
    windows = np.exp(-((apart_h / _WINDOW_H) ** 2) / 2).round(4).astype(np.float32)
    return np.asarray((windows @ hourly).reshape(len(slots), -1) ** _POWER)


def _grow(points: Floats, most: int, random: np.random.Generator) -> list[Floats]:
    """Centres for 1 to `most` types, each set being the best of a few tries at adding one to the last."""
    grown = [points.mean(axis=0, keepdims=True)]
    while len(grown) < most:
        missed = _squared_distances(points, grown[-1]).min(axis=1).astype(np.float64)
        if missed.max() < 1e-4:  # No different days are left.
            break
        starts = random.choice(len(points), _TRIES, p=missed / missed.sum())
        tries = [_settle(points, np.vstack([grown[-1], points[start]])) for start in starts]
        grown.append(min(tries, key=lambda centres: _scatter(points, centres)))
    return grown


def _settle(points: Floats, centres: Floats) -> Floats:
    """Lloyd's iteration. scikit-learn's would take longer to import than all of `waystop run` can spare."""
    for _ in range(12):
        members = _members(points, centres)
        moved = members.T @ points / members.sum(axis=0).clip(1)[:, None]
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _choose(points: Floats, candidates: list[Floats]) -> Floats:
    """The finest division whose last type took away a good share of the scatter that was left.

    Days without sharp kinds soon fail that test, so up to eight types are also allowed while much scatter is left.
    """
    scatter = np.array([_scatter(points, centres) for centres in candidates])
    worthwhile = np.flatnonzero(scatter[1:] <= (1 - _LEAST_GAIN) * scatter[:-1]) + 1
    enough = min(int((scatter > _MUCH_SCATTER * scatter[0]).sum()), 7, len(candidates) - 1)
    return candidates[int(worthwhile.max(initial=enough))]


def _scatter(points: Floats, centres: Floats) -> float:
    return float(_squared_distances(points, centres).min(axis=1).sum())


def _members(points: Floats, centres: Floats) -> Floats:
    """(points, centres): 1 for each point's nearest centre."""
    nearest = ((centres**2).sum(axis=1) - 2 * (points @ centres.T)).argmin(axis=1)
    return np.asarray(np.eye(len(centres), dtype=np.float32)[nearest])


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", points, points)[:, None] - 2 * (points @ centres.T) + (centres**2).sum(axis=1)
    return np.asarray(squares.clip(0))
