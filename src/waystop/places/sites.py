"""Matching stops to the sites that the user named."""

import logging
from difflib import get_close_matches

import numpy as np
import polars as pl

from waystop.core.activities import PURPOSEFUL
from waystop.core.arrays import Floats, Ints
from waystop.core.cells import nearest, to_points

log = logging.getLogger("waystop")

DEFAULT_RADIUS_M = 100.0
# A kind that is itself an activity, such as base, fuel or rest, gives that activity.
ACTIVITY_OF_KIND = {name: name for name in PURPOSEFUL} | {"customer": "delivery", "supplier": "pickup", "depot": "base"}


def site_activities(kinds: pl.Series) -> pl.Series:
    """The activity that each kind of site gives its stops, or null."""
    activities = kinds.str.to_lowercase().replace_strict(ACTIVITY_OF_KIND, default=None, return_dtype=pl.String)
    others = kinds.filter(activities.is_null()).drop_nulls().unique(maintain_order=True).head(100).to_list()
    # Other kinds are welcome beside known ones, unless they look like slips.
    if activities.is_not_null().any():
        others = [kind for kind in others if get_close_matches(kind.lower(), ACTIVITY_OF_KIND, cutoff=0.8)]
    if others:
        log.warning(
            "Sites of the kind %s name a place but set no activity. These do: customer, supplier, base, fuel, rest.",
            ", ".join(map(repr, others[:5])),
        )
    return activities


def match_sites(lat: Floats, lon: Floats, sites: pl.DataFrame) -> Ints:
    """For each position the row of its site, or -1.

    The nearest circle wins, and the smallest polygon. A polygon wins over a circle whose centre lies outside it.
    """
    sites = sites.with_row_index("row").with_columns(pl.col("radius_m").fill_null(DEFAULT_RADIUS_M))
    polygons = sites.filter(pl.col("polygon").is_not_null())
    # Geocoders put every address they cannot find on one spot. Only the first of such sites can ever win.
    circles = sites.filter(pl.col("polygon").is_null()).unique(["lat", "lon", "radius_m"], maintain_order=True)
    circle_lat, circle_lon = circles["lat"].to_numpy(), circles["lon"].to_numpy()
    circle = nearest(to_points(lat, lon), to_points(circle_lat, circle_lon), circles["radius_m"].to_numpy())
    site = _pick(circles["row"].to_numpy(), circle)
    if polygons.is_empty():
        return site
    polygon, around_circle = np.split(_polygon_of(np.r_[lat, circle_lat], np.r_[lon, circle_lon], polygons), [len(lat)])
    return np.where((polygon < 0) | (polygon == _pick(around_circle, circle)), site, polygon)


def _polygon_of(lat: Floats, lon: Floats, polygons: pl.DataFrame) -> Ints:
    import shapely

    shapes = shapely.from_wkb(polygons["polygon"].to_list())
    # Shapes across the antimeridian get longitudes of 0..360, and western positions are tried in that form too.
    west, _, east, _ = shapely.bounds(shapes).T
    across = east - west > 180
    shapes[across] = shapely.transform(shapes[across], lambda xy: np.c_[xy[:, 0] % 360, xy[:, 1]])
    again = np.flatnonzero((lon < 0) & across.any())
    points = shapely.points(np.r_[lon, lon[again] + 360], np.r_[lat, lat[again]])
    by_size = np.argsort(shapely.area(shapes), kind="stable")
    rank, point = shapely.STRtree(points).query(shapes[by_size], predicate="intersects")
    smallest = np.full(len(lat), len(shapes))
    np.minimum.at(smallest, np.r_[np.arange(len(lat)), again][point], rank)
    return _pick(polygons["row"].to_numpy()[by_size], smallest)


def _pick(values: Ints, at: Ints) -> Ints:
    """The values, with -1 for the positions just outside them."""
    return np.append(values.astype(np.int64), -1)[at]
