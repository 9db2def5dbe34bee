"""How often the fleet drove through each cell of the map, and in which direction."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.geo import east_scale, first_at, wrap
from waystop.core.jit import helper, kernel
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Steps, Tracks
from waystop.halts.detector import Spans

CELL_M = 20.0
# A longer step may cut corners, so it marks only its own fix, with no direction.
MAX_TRACED_S = 15.5
NO_DIRECTION = 8
# A key holds a cell's row, its column and an eighth of the compass.
COLUMN_BITS, DIRECTION_BITS = 22, 4


def count_passes(tracks: Tracks, spans: Spans, rows: slice = slice(None)) -> pl.DataFrame:
    """The columns `key` and `passes`, in order of key, from the steps that start at these rows."""
    low, high, _ = rows.indices(len(tracks))
    keys = _trace(tracks.lat, tracks.lon, tracks.steps, spans.first, spans.last, low, high)
    keys.sort()
    return _totals(keys, None)


def merge_passes(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The sum of several counts."""
    together = pl.concat(tables)
    order = np.argsort(together["key"].to_numpy(), kind="stable")  # A merge of the sorted runs.
    return _totals(together["key"].to_numpy()[order], together["passes"].to_numpy()[order])


def road_table(passes: pl.DataFrame) -> pl.DataFrame:
    """The columns of ROADS."""
    cells = _totals(passes["key"].to_numpy() >> DIRECTION_BITS, passes["passes"].to_numpy())
    row, column = np.divmod(cells["key"].to_numpy(), 1 << COLUMN_BITS)
    lat = (row + 0.5) * CELL_M / METRES_PER_DEGREE - 90
    lon = (column + 0.5) * CELL_M / (METRES_PER_DEGREE * np.cos(np.radians(lat))) - 180
    return pl.DataFrame({"lat": lat, "lon": lon.clip(-180, 180), "passes": cells["passes"].cast(pl.Int64)})


def passes_near(passes: pl.DataFrame, lat: Floats, lon: Floats, east: Floats, north: Floats) -> Floats:
    """For each position and heading: the passes through the nine cells around it along, across and against."""
    counts = np.zeros((len(lat), 3), np.float32)
    _look_up(passes["key"].to_numpy(), passes["passes"].to_numpy(), lat, lon, east, north, counts)
    # A straight road crosses three of the nine.
    return counts / 3


def _totals(keys: Ints, counts: Ints | None) -> pl.DataFrame:
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    totals = np.diff(first, append=len(keys)) if counts is None else np.add.reduceat(counts, first)
    return pl.DataFrame({"key": keys[first], "passes": totals.astype(np.uint32)})


@helper
def _cell(lat: float, lon: float, rows_up: int) -> int:
    row = int((lat + 90) * (METRES_PER_DEGREE / CELL_M)) + rows_up
    column = int((wrap(lon) + 180) * east_scale((row + 0.5) * (CELL_M / METRES_PER_DEGREE) - 90) * (1 / CELL_M))
    return (row << COLUMN_BITS) + column


@helper
def _direction(east: float, north: float) -> int:
    quarter = (0 if north >= 0 else 1) if east >= 0 else (2 if north < 0 else 3)
    return 2 * quarter + ((abs(east) > abs(north)) != quarter % 2)


@kernel
def _trace(lat: Floats, lon: Floats, steps: Steps, first: Ints, last: Ints, low: int, high: int) -> Ints:
    points = np.zeros(high - low, np.int32)
    for i in range(low, high):
        if steps.length_m[i] > 0:
            traced = steps.duration_s[i] <= MAX_TRACED_S and steps.length_m[i] < 700
            points[i - low] = math.ceil(steps.length_m[i] * (2 / CELL_M)) if traced else 1
    for span in range(len(first)):
        for i in range(max(first[span], low), min(last[span], high)):
            points[i - low] = 0
    most = 0
    for number in points:  # Not sum(), for which Numba loads SciPy.
        most += int(number)
    keys = np.empty(most, np.int64)
    count, latest = 0, -1
    for i in range(low, high):
        if math.isnan(steps.length_m[i]):
            latest = -1
        for point in range(points[i - low]):
            along = point / points[i - low]
            cell = _cell(lat[i] + along * (lat[i + 1] - lat[i]), lon[i] + along * wrap(lon[i + 1] - lon[i]), 0)
            traced = steps.duration_s[i] <= MAX_TRACED_S
            direction = _direction(steps.east_m[i], steps.north_m[i]) if traced else NO_DIRECTION
            keys[count] = (cell << DIRECTION_BITS) + direction
            count += cell != latest
            latest = cell
    return keys[:count]


@kernel
def _look_up(keys: Ints, passes: Ints, lat: Floats, lon: Floats, east: Floats, north: Floats, counts: Floats) -> None:
    for halt in range(len(lat)):
        heading = _direction(east[halt], north[halt])
        for rows_up in range(-1, 2):
            cell = _cell(lat[halt], lon[halt], rows_up)
            low = first_at(keys, (cell - 1) << DIRECTION_BITS)
            while low < len(keys) and keys[low] >> DIRECTION_BITS <= cell + 1:
                direction = keys[low] % (1 << DIRECTION_BITS)
                if direction != NO_DIRECTION:
                    turn = min((direction - heading) % 8, (heading - direction) % 8)
                    counts[halt, 0 if turn <= 1 else 1 if turn == 2 else 2] += passes[low]
                low += 1
