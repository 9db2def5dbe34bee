"""Days that do what hardly any day of their type does at that hour."""

from datetime import timedelta

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Floats, Ints
from waystop.patterns.episodes import Episodes
from waystop.patterns.slots import Slots
from waystop.patterns.words import clock_spans, describe_slots

RARE_SHARE = 0.02
SMALL_TYPE_DAYS = 10
LEAST_UNUSUAL = timedelta(hours=2)
MOST_LISTED = 100


def rare_cells(counts: Ints) -> Bools:
    """For counts by type, activity and slot: where a day would have hardly any company among the others.

    A handful of odd days can make up a type, so the days of a small type are compared with all days.
    """
    small = counts[:, :, :1].sum(axis=1, keepdims=True) < SMALL_TYPE_DAYS
    counts = np.where(small, counts.sum(axis=0), counts)
    return np.asarray(counts - 1 < RARE_SHARE * (counts.sum(axis=1, keepdims=True) - 1))


def unusualness(episodes: Episodes, day_type: Ints, rare: Bools) -> Floats:
    """The share of each day's slots that are rare."""
    so_far = np.pad(rare.cumsum(axis=2, dtype=np.int32), ((0, 0), (0, 0), (1, 0)))
    kind = np.repeat(day_type, np.diff(episodes.offsets))
    slots = so_far[kind, episodes.activity, episodes.end] - so_far[kind, episodes.activity, episodes.start]
    return np.asarray(np.add.reduceat(slots, episodes.offsets[:-1]) / rare.shape[2])


def unusual_days(slots: Slots, day_type: Ints, rare: Bools, share: Floats) -> pl.DataFrame:
    """The oddest days, at most one in twenty, with the hours that make them so."""
    layout = slots.layout
    rows = np.argsort(-share, kind="stable")[: min(MOST_LISTED, len(slots) // 20 + 1)]
    rows = rows[share[rows] * layout.n_slots >= LEAST_UNUSUAL / layout.slot]
    odd = rare[day_type[rows, None], slots.grid[rows], np.arange(layout.n_slots)]
    described = [describe_slots(day, chosen, layout) for day, chosen in zip(slots.grid[rows], odd, strict=True)]
    return slots.days[rows].select(
        "vehicle",
        "date",
        row=pl.Series(rows),
        day_type=pl.Series(day_type[rows] + 1),
        unusualness=pl.Series(share[rows]),
        hours=pl.Series([clock_spans(chosen, layout) for chosen in odd], dtype=pl.String),
        description=pl.Series(described, dtype=pl.String),
    )
