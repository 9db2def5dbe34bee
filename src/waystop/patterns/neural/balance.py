"""Thinning a sample of days so that it stays like the whole, as a stratified survey does."""

import numpy as np

from waystop.core.arrays import Ints
from waystop.patterns.episodes import to_episodes


def balanced_half(grid: Ints, n_activities: int, random: np.random.Generator) -> Ints:
    """Half of the rows, each with an even chance.

    Rows are paired by their number of episodes. Of each pair, the one is kept that leaves the two halves more alike
    in their episodes and hours of each activity.
    """
    episodes = to_episodes(grid)
    cell, n_cells = episodes.row * n_activities + episodes.activity, len(grid) * n_activities
    hours = (episodes.end - episodes.start) * 24 / grid.shape[1]
    totals = np.hstack([np.bincount(cell, each, n_cells).reshape(len(grid), -1) for each in (None, hours)])
    traits = np.hstack([totals, np.sqrt(totals)])
    pairs = np.lexsort((random.random(len(grid)), np.diff(episodes.offsets))).reshape(-1, 2)[::-1]
    excess = np.zeros(traits.shape[1])
    for pair in pairs:
        difference = traits[pair[0]] - traits[pair[1]]
        if excess @ difference > 0:
            pair[:], difference = pair[::-1].copy(), -difference
        excess += difference
    return grid[np.sort(pairs[:, random.integers(2)])]
