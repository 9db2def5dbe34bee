"""The outline of a day: the few times at which to cut it so that each piece is as nearly one activity as can be."""

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import kernel
from waystop.patterns.episodes import to_episodes


def best_cuts(grid: Ints, n_activities: int, n_cuts: int) -> Ints:
    """(rows, n_cuts): the slots at which pieces begin, in order. Cuts that a row does not need lie at its end."""
    cuts = np.full((len(grid), n_cuts), grid.shape[1], dtype=np.int64)
    _choose_cuts(*to_episodes(grid), n_activities, cuts)
    return np.sort(cuts, axis=1)


def part_edges(cuts: Ints, n_slots: int, parts: int) -> Ints:
    """(rows, pieces * parts + 1): the edges of the equal parts into which each piece is divided."""
    edges = np.pad(cuts, ((0, 0), (1, 1)), constant_values=((0, 0), (0, n_slots)))
    inner = edges[:, :-1, None] + np.diff(edges)[:, :, None] * np.arange(parts) // parts
    return np.column_stack([inner.reshape(len(cuts), inner.shape[1] * parts), edges[:, -1]])


def count_parts(grid: Ints, n_activities: int, edges: Ints) -> Floats:
    """(rows, parts, activities): the slots of each activity between consecutive edges."""
    counts = np.zeros((len(grid), edges.shape[1] - 1, n_activities), dtype=np.float32)
    _count_parts(*to_episodes(grid), edges, counts)
    return counts


@kernel
def _choose_cuts(offsets: Ints, start: Ints, end: Ints, activity: Ints, n_activities: int, cuts: Ints) -> None:
    """Viterbi over episodes, with the cuts used so far and the activity of the open piece as the state."""
    n_cuts = cuts.shape[1]
    right = np.empty((n_cuts + 1, n_activities), dtype=np.int32)
    # The activity of the piece that a cut before an episode closes, or -1 for no cut.
    closed = np.empty((end.max(), n_cuts + 1, n_activities), dtype=np.int8)
    for row in range(len(cuts)):
        first, n = offsets[row], offsets[row + 1] - offsets[row]
        if n <= n_cuts + 1:
            for e in range(1, n):
                cuts[row, e - 1] = start[first + e]
            continue
        right[:] = 0
        closed[:n] = -1
        for e in range(n):
            g = activity[first + e]
            for used in range(n_cuts, -1, -1):
                if used > 0:
                    before = right[used - 1].argmax()
                    if right[used - 1, before] > right[used, g]:
                        right[used, g], closed[e, used, g] = right[used - 1, before], before
                right[used, g] += end[first + e] - start[first + e]
        used, open_piece = n_cuts, right[n_cuts].argmax()
        for e in range(n - 1, 0, -1):
            if closed[e, used, open_piece] >= 0:
                cuts[row, used - 1] = start[first + e]
                used, open_piece = used - 1, closed[e, used, open_piece]


@kernel
def _count_parts(offsets: Ints, start: Ints, end: Ints, activity: Ints, edges: Ints, counts: Floats) -> None:
    for row in range(len(counts)):
        e = offsets[row]
        for part in range(counts.shape[1]):
            at, stop = edges[row, part], edges[row, part + 1]
            while at < stop:
                reach = min(stop, end[e])
                counts[row, part, activity[e]] += reach - at
                at = reach
                e += reach == end[e]
