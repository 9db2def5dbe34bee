"""Finding positions near one another.

Positions become points in space, in metres from the Earth's centre, and are sorted into cubes. So the poles and the
antimeridian are like anywhere else.
"""

from typing import Any

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.geo import first_at
from waystop.core.jit import helper, kernel
from waystop.core.sphere import RADIUS_M

# A cube's key holds 21 bits for each axis, which cover the Earth with cubes of this size or more.
MIN_CUBE_M = 8.0
_BITS = 21
_MIDDLE = 1 << (_BITS - 1)
_SHIFTS = 3


def to_points(lat: Floats, lon: Floats) -> Floats:
    """A row of x, y and z for each position."""
    lat, lon = np.radians(lat), np.radians(lon)
    across = RADIUS_M * np.cos(lat)
    return np.array([across * np.cos(lon), across * np.sin(lon), RADIUS_M * np.sin(lat)]).T


def to_positions(points: Floats) -> tuple[Floats, Floats]:
    """Latitudes and longitudes."""
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def centres(points: Floats, group: Ints, weight: Floats | None = None) -> Floats:
    """The mean point of each group. Groups are numbered from 0, and none is empty."""
    sums = [np.bincount(group, axis if weight is None else axis * weight) for axis in points.T]
    return (np.array(sums) / np.bincount(group, weight)).T


def cubes(points: Floats, size_m: float) -> Ints:
    """For each point the number of its cube, among the cubes that hold any."""
    return np.unique(_keys(points, size_m), return_inverse=True)[1]


def nearest(points: Floats, targets: Floats, reach_m: Floats) -> Ints:
    """For each point the nearest target that has it within that target's own reach, or -1."""
    points = np.ascontiguousarray(points)  # One layout, so that the kernel is compiled once.
    best, best_m2 = np.full(len(points), -1), np.full(len(points), np.inf)
    # Targets of like reach are searched together, so that one wide target does not slow the search for all.
    sizes = 2 ** np.ceil(np.log2(np.maximum(2 * reach_m, MIN_CUBE_M)))
    for size_m in sorted(set(sizes.tolist())):
        rows = np.flatnonzero(sizes == size_m)
        keys = _keys(targets[rows], size_m)
        order = np.argsort(keys, kind="stable")
        rows = rows[order]
        _improve(points, targets[rows], keys[order], size_m, reach_m[rows], rows, best, best_m2, np.empty_like(rows))
    return best


def gather(points: Floats, weight: Floats, radius_m: float) -> Ints:
    """A group for each point, numbered from 0. Each group lies within the radius of one spot, so none can chain.

    The heaviest point that is still free starts a group, which moves to the middle of the free points around it.
    """
    keys = _keys(points, 2 * radius_m)
    order = np.argsort(keys, kind="stable")
    seeds = np.argsort(-weight[order], kind="stable")
    group, in_order = np.empty_like(order), np.full(len(points), -1)
    _gather(points[order], keys[order], weight[order], seeds, radius_m, in_order, np.empty_like(order))
    group[order] = in_order
    return group


def _keys(points: Floats, size_m: float) -> Ints:
    x, y, z = (np.floor(axis / size_m).astype(np.int64) for axis in points.T)
    return np.asarray(_key(x, y, z))


@helper
def _key(x: Any, y: Any, z: Any) -> Any:
    """For numbers and for arrays. Cubes that differ by one in z have consecutive keys."""
    return ((x + _MIDDLE) << (2 * _BITS)) + ((y + _MIDDLE) << _BITS) + z + _MIDDLE


@helper
def _square_m2(points: Floats, row: int, x: float, y: float, z: float) -> float:
    return float((points[row, 0] - x) ** 2 + (points[row, 1] - y) ** 2 + (points[row, 2] - z) ** 2)


@helper
def _around(keys: Ints, size_m: float, x: float, y: float, z: float, found: Ints) -> int:
    """Put the rows in the eight cubes nearest to a spot into `found`, and count them."""
    count = 0
    cube_x, cube_y = int(np.floor(x / size_m - 0.5)), int(np.floor(y / size_m - 0.5))
    for column in range(4):
        key = _key(cube_x + column // 2, cube_y + column % 2, int(np.floor(z / size_m - 0.5)))
        low = first_at(keys, key)
        while low < len(keys) and keys[low] <= key + 1:
            found[count] = low
            count, low = count + 1, low + 1
    return count


@kernel
def _improve(
    points: Floats, targets: Floats, keys: Ints, size_m: float, reach_m: Floats, rows: Ints,
    best: Ints, best_m2: Floats, found: Ints,
) -> None:  # fmt: skip
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        for at in range(_around(keys, size_m, x, y, z, found)):
            square_m2 = _square_m2(targets, found[at], x, y, z)
            if square_m2 <= reach_m[found[at]] ** 2 and square_m2 < best_m2[point]:
                best[point], best_m2[point] = rows[found[at]], square_m2


@kernel
def _gather(points: Floats, keys: Ints, weight: Floats, seeds: Ints, radius_m: float, group: Ints, found: Ints) -> None:
    groups = 0
    for seed in seeds:
        if group[seed] >= 0:
            continue
        x, y, z = points[seed, 0], points[seed, 1], points[seed, 2]
        members = 0
        for _ in range(_SHIFTS):
            members, total, sum_x, sum_y, sum_z = 0, 0.0, 0.0, 0.0, 0.0
            for at in range(_around(keys, 2 * radius_m, x, y, z, found)):
                row = found[at]
                if group[row] < 0 and _square_m2(points, row, x, y, z) <= radius_m**2:
                    found[members] = row
                    members, total = members + 1, total + weight[row]
                    sum_x += weight[row] * points[row, 0]
                    sum_y += weight[row] * points[row, 1]
                    sum_z += weight[row] * points[row, 2]
            x, y, z = sum_x / total, sum_y / total, sum_z / total
            if members == 1 or _square_m2(points, seed, x, y, z) > radius_m**2:  # A group keeps its seed.
                break
        for at in range(members):
            group[found[at]] = groups
        groups += 1
