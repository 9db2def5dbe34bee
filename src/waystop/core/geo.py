"""Distances on the Earth, and looking up map cells, for kernels."""

import math

import numpy as np

from waystop.core.arrays import Ints
from waystop.core.jit import helper
from waystop.core.sphere import METRES_PER_DEGREE, RADIUS_M


@helper
def wrap(degrees: float) -> float:
    """A longitude, or a difference of two, brought into -180..180."""
    if degrees > 180.0:
        return degrees - 360.0
    return degrees + 360.0 if degrees < -180.0 else degrees


@helper
def haversine_m(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Great-circle distance."""
    north, east = math.sin(math.radians(lat2 - lat1) / 2), math.sin(math.radians(lon2 - lon1) / 2)
    chord = north * north + math.cos(math.radians(lat1)) * math.cos(math.radians(lat2)) * east * east
    return 2 * RADIUS_M * math.asin(math.sqrt(min(chord, 1.0)))


@helper
def east_scale(lat: float) -> float:
    """Metres per degree of longitude. A polynomial: several times faster than cos, and within 3 mm a degree."""
    x = (lat * (np.pi / 180)) ** 2
    cosine = 1 + x * (-1 / 2 + x * (1 / 24 + x * (-1 / 720 + x * (1 / 40320 + x * (-1 / 3628800 + x / 479001600)))))
    return METRES_PER_DEGREE * cosine


@helper
def offset_m(lat1: float, lon1: float, lat2: float, lon2: float) -> tuple[float, float]:
    """Metres east and north from the first position to the second, on the flat map between them."""
    return wrap(lon2 - lon1) * east_scale((lat1 + lat2) / 2), (lat2 - lat1) * METRES_PER_DEGREE


@helper
def distance_m(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Distance on the flat map, which serves for steps between fixes."""
    east, north = offset_m(lat1, lon1, lat2, lon2)
    return math.sqrt(east * east + north * north)


@helper
def first_at(keys: Ints, key: int) -> int:
    """The first row of sorted keys that is at least `key`. For NumPy's searchsorted, Numba would load SciPy."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low
