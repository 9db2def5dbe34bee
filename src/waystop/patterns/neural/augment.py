"""Variations on real days, so that a few hundred of them can train a network."""

from datetime import timedelta

import numpy as np

from waystop.core.arrays import Ints
from waystop.patterns.episodes import to_episodes
from waystop.patterns.slots import Slots

_STRETCH = 0.25
_SHIFT = timedelta(minutes=50)
_JITTER = timedelta(minutes=5)
_SWAPPED_SHARE = 0.2
_SPLICED_SHARE = 0.5


def varied_days(slots: Slots, n: int, random: np.random.Generator) -> Ints:
    """`n` days that are stretched and shifted, have some activities swapped, and may end as another day does."""
    (n_activities, n_slots), layout = slots.layout.shape, slots.layout
    episodes = to_episodes(slots.grid[random.integers(len(slots), size=n)])
    row, inner = episodes.row, episodes.start > 0
    swapped = inner & (episodes.end < n_slots) & (random.random(len(row)) < _SWAPPED_SHARE)
    activity = np.where(swapped, random.integers(n_activities, size=len(row), dtype=np.uint8), episodes.activity)

    stretch = 1 + random.uniform(-_STRETCH, _STRETCH, n) / layout.days_per_row
    shift = random.normal(0, _SHIFT / layout.slot, n)[row] + random.normal(0, _JITTER / layout.slot, len(row))
    start = ((episodes.start - n_slots / 2) * stretch[row] + n_slots / 2 + shift).round().clip(0, n_slots)
    position = np.maximum.accumulate((start * inner).astype(np.int64) + row * n_slots)
    grid = np.repeat(activity, np.diff(position, append=n * n_slots)).reshape(n, n_slots)

    joint = np.where(random.random(n) < _SPLICED_SHARE, random.uniform(0.25, 0.75, n) * n_slots, n_slots)
    return np.where(
        np.arange(n_slots, dtype=np.int16) < joint.astype(np.int16)[:, None], grid, np.roll(grid, 1, axis=0)
    )
