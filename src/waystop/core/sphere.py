"""The sphere, for columns and arrays. Kept apart from `geo` so that reading a file does not load Numba."""

import math

import polars as pl

RADIUS_M = 6_371_000.0
METRES_PER_DEGREE = RADIUS_M * math.pi / 180


def distance_between(lat1: pl.Expr, lon1: pl.Expr, lat2: pl.Expr, lon2: pl.Expr) -> pl.Expr:
    """Great-circle distance in metres."""
    north, east = ((lat2 - lat1).radians() / 2).sin(), ((lon2 - lon1).radians() / 2).sin()
    chord = north**2 + lat1.radians().cos() * lat2.radians().cos() * east**2
    return 2 * RADIUS_M * chord.clip(0, 1).sqrt().arcsin()
