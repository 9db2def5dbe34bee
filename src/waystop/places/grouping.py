"""Grouping stops into places."""

import numpy as np

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.cells import centres, cubes, gather, nearest

PLACE_RADIUS_M = 75.0
YARD_RADIUS_M = 250.0

# Stops are first pooled in cubes this small, so that a million at one depot cost no more than a few hundred.
SPOT_M = 20.0


def group_stops(points: Floats, is_long: Bools) -> Ints:
    """A place for each stop, numbered from 0.

    Vehicles spread over a yard to stay for hours, so long stops are grouped first, and more widely. Short stops
    join the place of a long one that is near.
    """
    spot = cubes(points, SPOT_M)
    spots = centres(points, spot)
    stops, long_stops = np.bincount(spot).astype(float), np.bincount(spot, is_long).astype(float)
    parking = long_stops > 0
    yard = gather(spots[parking], long_stops[parking], YARD_RADIUS_M)
    beside = nearest(spots, spots[parking], np.full(len(yard), PLACE_RADIUS_M))
    free = beside < 0
    place = np.empty_like(beside)
    place[~free] = yard[beside[~free]]
    place[free] = gather(spots[free], stops[free], PLACE_RADIUS_M) + yard.max(initial=-1) + 1
    return place[spot]
