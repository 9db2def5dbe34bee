"""Sites: places that the user has named, as points or polygons."""

from typing import Any

import numpy as np
import polars as pl

from waystop.core.schema import REAL, SITES, conform
from waystop.reading import positions, values
from waystop.reading.inputs import Input, gather
from waystop.reading.roles import LENGTHS, SITE_ROLES, missing, unit_of
from waystop.reading.spans import Sheet, load_sheet
from waystop.reading.table import about, names_of


def read_sites(source: Any) -> pl.DataFrame:
    """The sites in a table or GeoJSON file: name, lat, lon, kind, radius_m and polygon (WKB). A name may be blank."""
    parts = []
    for item in gather(source):
        with about(item.name):
            parts.append(_sites(item))
    return pl.concat(parts)


def _sites(source: Input) -> pl.DataFrame:
    sheet = load_sheet(source, "sites", SITE_ROLES, ("lat", "lon", "kind"))
    sheet.need("name")
    nowhere = pl.DataFrame(schema={name: SITES[name] for name in ("lat", "lon", "polygon")}).clear(len(sheet.rows))
    place = nowhere
    is_pair = "position" in sheet.roles and sheet.rows[sheet.roles["position"].name].dtype == pl.String
    is_pair = is_pair and sheet.text("position").str.contains(r"^[\d(-]").all()
    if "lat" not in sheet.roles and "position" not in sheet.roles:
        raise missing("position", names_of(sheet.rows), "Add columns named lat and lon: addresses are not looked up.")
    if "lat" in sheet.roles or is_pair:
        sheet.need(*["lon"] * ("lat" in sheet.roles))
        place = nowhere.with_columns(
            positions.in_degrees(*positions.coordinates(sheet.rows, sheet.roles), sheet.roles, sheet.crs)
        )
    if "polygon" in sheet.rows or "position" in sheet.roles:
        shapes = _shapes(sheet, sheet.rows["polygon" if "polygon" in sheet.rows else sheet.roles["position"].name])
        place = pl.DataFrame([place[name].fill_null(shapes[name]) for name in place.columns])
    on_earth = (place["lat"].abs() <= 90) & (place["lon"].abs() <= 180)
    sheet.refuse(
        ~on_earth.fill_null(False), "name", "has no position in degrees of latitude and longitude. Correct it."
    )
    columns = {"name": sheet.text("name"), "kind": sheet.text("kind"), "radius_m": _radius_m(sheet)}
    return conform(place.with_columns(**columns), SITES)


def _radius_m(sheet: Sheet) -> pl.Series:
    written = sheet.text("radius_m")
    suffix = values.suffix(values.examples(written))
    unit = unit_of(suffix, LENGTHS) or (sheet.roles["radius_m"].unit if "radius_m" in sheet.roles else None)
    radius = values.numbers(written, sheet.is_csv and values.has_decimal_commas(sheet.rows), suffix if unit else "")
    sheet.refuse(values.filled(written) & ~(radius > 0).fill_null(False), "radius_m", "is not a length above zero.")
    return radius * (unit.factor if unit else 1.0)


def _shapes(sheet: Sheet, cells: pl.Series) -> pl.DataFrame:
    """A point inside each WKB, WKT or GeoJSON shape, and the shape itself if it has an area."""
    import shapely

    if cells.dtype == pl.Binary:
        shapes = shapely.from_wkb(cells.to_numpy(), on_invalid="ignore")
    else:
        cells = values.text(cells)
        parse = shapely.from_geojson if cells.str.starts_with("{").any() else shapely.from_wkt
        shapes = parse(cells.to_numpy(), on_invalid="fix" if parse is shapely.from_wkt else "ignore")
    if sheet.crs:
        shapes = shapely.transform(shapes, positions.transformer(sheet.crs).transform, interleaved=False)
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    is_area = shapely.area(shapes) > 0
    points = shapely.point_on_surface(np.where(is_area | (shapely.get_type_id(shapes) == 0), shapes, None))
    lat, lon = (pl.Series(axis(points), dtype=REAL, nan_to_null=True) for axis in (shapely.get_y, shapely.get_x))
    polygons = pl.Series(shapely.to_wkb(np.where(is_area, shapes, None)).tolist(), dtype=pl.Binary)
    return pl.DataFrame({"lat": lat, "lon": lon, "polygon": polygons})
