"""Slots as episodes: the runs of one activity. A day is a few of them, which is what makes the models quick."""

from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import kernel
from waystop.patterns.slots import Layout


class Episodes(NamedTuple):
    """The episodes of all rows, in order. Those of row r are offsets[r]:offsets[r + 1]."""

    offsets: Ints
    start: Ints
    end: Ints
    activity: Ints

    @property
    def row(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


def to_episodes(grid: Ints) -> Episodes:
    n_slots = grid.shape[1]
    flat = grid.reshape(-1)
    begins = np.empty(len(flat), dtype=bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:])
    begins[::n_slots] = True
    first = np.flatnonzero(begins)
    start = (first % n_slots).astype(np.int32)
    end = np.roll(start, -1)
    end[end == 0] = n_slots
    return Episodes(np.append(np.flatnonzero(start == 0), len(start)), start, end, flat[first])


def count_slots(episodes: Episodes, group: Ints, shape: tuple[int, int, int]) -> Ints:
    """(groups, activities, slots): how many rows of each group have each activity in each slot."""
    steps = np.zeros((*shape[:2], shape[2] + 1), dtype=np.int64)
    _mark_steps(*episodes, group.astype(np.int64), steps)
    return steps[:, :, :-1].cumsum(axis=2)


def mean_day(episodes: Episodes, layout: Layout) -> Floats:
    """(activities, slots): the share of rows that have each activity in each slot."""
    n_rows = len(episodes.offsets) - 1
    return np.asarray(count_slots(episodes, np.zeros(n_rows, dtype=np.int64), (1, *layout.shape))[0] / n_rows)


@kernel
def _mark_steps(offsets: Ints, start: Ints, end: Ints, activity: Ints, group: Ints, steps: Ints) -> None:
    for row in range(len(group)):
        for e in range(offsets[row], offsets[row + 1]):
            steps[group[row], activity[e], start[e]] += 1
            steps[group[row], activity[e], end[e]] -= 1
