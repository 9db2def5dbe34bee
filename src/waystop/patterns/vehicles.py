"""Each vehicle's signature, the vehicles most like it, and how regular it is."""

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import kernel
from waystop.patterns.slots import Slots

SIGNATURE_LENGTH = 8
NEIGHBOURS = 3
_FEW_VEHICLES = 1500


def signatures(slots: Slots, codes: Floats, day_type: Ints) -> pl.DataFrame:
    """A row a vehicle, from the PCA code and the type of each day."""
    order = slots.days["vehicle"].arg_sort().to_numpy()
    runs = slots.days["vehicle"].gather(order).rle().struct.unnest()
    names, days = runs["value"], runs["len"].to_numpy().astype(np.int64)
    offsets = np.append(0, days.cumsum())
    signature = np.add.reduceat(codes[order, :SIGNATURE_LENGTH], offsets[:-1], dtype=np.float64) / days[:, None]
    types = np.add.reduceat(day_type[order, None] == np.arange(day_type.max() + 1), offsets[:-1], dtype=np.int32)
    agreeing = np.zeros(len(names))
    _count_agreeing(slots.grid, order, offsets, np.zeros((len(slots.layout.labels), slots.layout.n_slots)), agreeing)
    regularity = pl.Series(agreeing) / pl.Series(days * (days - 1) / 2 * slots.layout.n_slots)
    distance, neighbour = _nearest(signature)
    columns = {"vehicle": names, "days": days, "day_type": types.argmax(axis=1) + 1, "regularity": regularity}
    for i in range(NEIGHBOURS):
        found = i < neighbour.shape[1]
        columns[f"neighbour_{i + 1}"] = names[neighbour[:, i]] if found else names.clear(len(names))
        columns[f"distance_{i + 1}"] = distance[:, i] if found else regularity.clear(len(names))
    columns |= {f"signature_{k + 1}": values for k, values in enumerate(signature.T)}
    return pl.DataFrame(columns).fill_nan(None)


def _nearest(points: Floats) -> tuple[Floats, Ints]:
    """The distances and positions of each point's nearest others."""
    k = min(NEIGHBOURS, len(points) - 1)
    # Equal points would share one leaf of the tree, and could take each other's place as the first found.
    apart = points + np.random.default_rng(0).uniform(0, 1e-4, points.shape)
    if len(points) <= _FEW_VEHICLES:  # Quicker than importing the tree.
        squares = (apart**2).sum(axis=1) - 2 * apart @ apart.T
        np.fill_diagonal(squares, np.inf)
        nearest = np.argsort(squares, axis=1)[:, :k]
    else:
        from scipy.spatial import KDTree

        nearest = KDTree(apart).query(apart, k + 1, workers=pl.thread_pool_size())[1][:, 1:]
    return np.linalg.norm(points[nearest] - points[:, None], axis=2), nearest


@kernel
def _count_agreeing(grid: Ints, order: Ints, offsets: Ints, seen: Floats, agreeing: Floats) -> None:
    """For each vehicle, the slots that agree, summed over all pairs of its days."""
    for vehicle in range(len(agreeing)):
        rows, total = order[offsets[vehicle] : offsets[vehicle + 1]], 0.0
        for row in rows:
            for t in range(grid.shape[1]):
                total += seen[grid[row, t], t]
                seen[grid[row, t], t] += 1
        for row in rows:
            for t in range(grid.shape[1]):
                seen[grid[row, t], t] = 0
        agreeing[vehicle] = total
