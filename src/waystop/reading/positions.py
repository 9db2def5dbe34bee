"""Positions in degrees of WGS 84, from the ways in which tables give them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import polars as pl

from waystop.core.errors import InputError, UsageError
from waystop.core.schema import REAL, TEXT
from waystop.reading.roles import RADIANS, Match
from waystop.reading.values import numbers, text

_PAIR = r"(?i)^\s*(?<point>(?:SRID=\d+;)?POINT\s*Z?\s*)?[(\[]?\s*(?<a>-?[\d.]+)[\s,;]+(?<b>-?[\d.]+)"
_SEXAGESIMAL = r"^(?<d>\d+)°\s*(?:(?<m>[\d.]+)['\u2032]\s*)?(?:(?<s>[\d.]+)[\"\u2032]+)?$"


def coordinates(batch: pl.DataFrame, roles: Mapping[str, Match]) -> tuple[pl.Series, pl.Series]:
    """The numbers written for north and east."""
    if "lat" not in roles:
        return _points(batch[roles["position"].name])
    north, east = (
        _angle(batch[roles[role].name], batch[roles[side].name] if side in roles else None)
        for role, side in (("lat", "north_south"), ("lon", "east_west"))
    )
    if "north_south" in roles:  # Loggers that copy NMEA write 52° 30' as 5230.0, with N or S beside it.
        is_nmea = ((north.abs() > 90) | (east.abs() > 180)).fill_null(False)
        north, east = (_from_minutes(angle).zip_with(is_nmea, angle) for angle in (north, east))
    return north, east


def _from_minutes(angle: pl.Series) -> pl.Series:
    return angle.sign() * (angle.abs() // 100 + angle.abs() % 100 / 60)


def _angle(values: pl.Series, side: pl.Series | None) -> pl.Series:
    """Numbers, or degrees, minutes and seconds, made negative by an S or W beside them."""
    if values.dtype != TEXT or values.cast(REAL, strict=False).null_count() == values.null_count():
        angle = numbers(values)
    else:
        bare = values.str.replace(",", ".").str.normalize("NFKC").str.strip_chars("NSEW \t")
        parts = bare.str.extract_groups(_SEXAGESIMAL).struct.unnest().cast(REAL, strict=False)
        angle = numbers(bare, unit="°").fill_null(
            parts["d"] + parts["m"].fill_null(0) / 60 + parts["s"].fill_null(0) / 3600
        )
        side = values if side is None else side
    if side is None:
        return angle
    return (-angle.abs()).zip_with(text(side).str.contains(r"^[SW]|[SW]$").fill_null(False), angle)


def _points(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    if values.dtype == TEXT and values.str.contains("^0[01][0-9A-Fa-f]{40}").any():  # PostGIS exports WKB in hex.
        values = values.str.decode("hex", strict=False)
    if values.dtype == pl.Binary:
        import shapely

        points = shapely.from_wkb(values.to_numpy(), on_invalid="ignore")
        return numbers(pl.Series(shapely.get_y(points))), numbers(pl.Series(shapely.get_x(points)))
    pair = values.cast(TEXT).str.extract_groups(_PAIR).struct.unnest()
    # WKT and GeoJSON's [x, y] put east first; people put north first.
    east_first = pair["point"].is_not_null() | values.cast(TEXT).str.starts_with("[").fill_null(False)
    return numbers(pair["b"].zip_with(east_first, pair["a"])), numbers(pair["a"].zip_with(east_first, pair["b"]))


def in_degrees(north: pl.Series, east: pl.Series, roles: Mapping[str, Match], crs: str | None) -> pl.DataFrame:
    """The columns lat and lon."""
    unit = roles["lat"].unit if "lat" in roles else None
    if is_radians(crs):
        unit = unit or RADIANS
    # In a folder of mixed files, a projection is not meant for those that call their columns lat and lon.
    elif crs and not ("lat" in roles and roles["lat"].rank[0] == 0 and (north.abs() <= 90).all()):
        lon, lat = transformer(crs).transform(east.to_numpy(), north.to_numpy())
        north, east = numbers(pl.Series(lat)), numbers(pl.Series(lon))
    if unit and unit.factor != 1:
        north, east = north * unit.factor, east * unit.factor
    if (east > 180).any():
        east = (east - 360).zip_with(east.is_between(180, 360, "right").fill_null(False), east)
    return pl.DataFrame({"lat": north, "lon": east})


def is_radians(crs: str | None) -> bool:
    """Whether --crs declares radians."""
    return crs is not None and crs.lower() in ("radians", "radian", "rad")


@cache
def transformer(crs: str) -> Any:
    """From x and y in a reference system to lon and lat."""
    import pyproj

    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise UsageError(f"--crs {crs[:80]}: this is not known. Give a code such as EPSG:3067, or radians.") from error


def check_range(positions: pl.DataFrame, roles: Mapping[str, Match]) -> None:
    """Refuse positions that are mostly not on the Earth."""
    known = positions.select("lat", "lon").drop_nulls().filter(pl.col("lat") != 0)
    off = known.filter((pl.col("lat").abs() > 90) | (pl.col("lon").abs() > 180))
    if 2 * len(off) <= len(known):
        return
    lat, lon = off.row(0)
    if abs(lat) <= 180 and abs(lon) <= 90 and "lat" in roles:
        raise InputError(
            f"a latitude of {lat} suggests that the columns are swapped. If so, add "
            f"--column lat={roles['lon'].name} --column lon={roles['lat'].name}"
        )
    raise InputError(
        f"positions such as {lon}, {lat} are not degrees. Give their projection with --crs, as in --crs EPSG:CODE. "
        "Whoever made the file knows the code."
    )
