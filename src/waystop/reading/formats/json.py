"""JSON Lines, JSON with a list of records, and GeoJSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from waystop.core.errors import InputError
from waystop.reading.formats.records import MAX_DEPTH, Record, check_depth, from_records
from waystop.reading.formats.streams import whole_text
from waystop.reading.roles import FIX_ROLES, has_role
from waystop.reading.table import FAULT, LINE, Request, Table

# Numbers stay as written, so that long ids keep every digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_TIME_LISTS = ("coordTimes", "times", "timestamps", "time", "datetimes")


def load(path: Path, request: Request) -> Table:
    """The records in a file, with nested keys joined by full stops."""
    text = whole_text(path).strip()
    try:
        document = _DECODER.decode(text)
    except RecursionError:
        check_depth(MAX_DEPTH + 1)
    except json.JSONDecodeError as error:
        lines = re.split(r"\r\n|[\r\n]", text)
        if text[0] != "[" and any(line[:1] == "{" and isinstance(_parsed(line), dict) for line in lines[:10]):
            return from_records("JSON Lines", _lines(lines, request))
        raise InputError(f"its JSON breaks on line {error.lineno} ({error.msg}). Export or copy it again.") from error
    is_geojson = isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Feature")
    table = from_records("GeoJSON" if is_geojson else "JSON", _records(document, request, 0))
    # The standard has only degrees, but QGIS and GeoPandas still write other systems, and name them.
    return (
        replace(table, crs=_flattened(document.get("crs") or {}, "", 0)[0].get("properties.name"))
        if is_geojson
        else table
    )


def _parsed(line: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(line.strip("\0\r\t ,"))


def _lines(lines: list[str], request: Request) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if isinstance(item := _parsed(line), dict):
            yield from ({**record, LINE: str(number)} for record in _records(item, request, 0))
        elif line.strip():
            yield {LINE: str(number), FAULT: "that are not JSON"}


def _records(item: Any, request: Request, depth: int) -> Iterator[Record]:
    """An object's row or, if it holds lists of objects, their rows, each with the values of the object."""
    check_depth(depth)
    if isinstance(item, list):
        for element in item:
            yield from _records(element, request, depth + 1)
    elif isinstance(item, dict) and item.get("type") == "FeatureCollection":
        yield from _records(item.get("features"), request, depth + 1)
    elif isinstance(item, dict) and item.get("type") == "Feature":
        yield from _feature(item.get("geometry") or {}, item.get("properties") or {}, request)
    elif isinstance(item, dict):
        own, lists = _flattened(item, "", depth)
        # An object with a position is a fix, whatever else it lists.
        if not lists or any(key.lower().endswith(("lat", "latitude")) for key in own):
            yield own
        else:
            for record in _records(lists, request, depth + 1):
                yield {**record, **own} if "id" in own and "id" in record else {**own, **record}


def _flattened(item: dict[str, Any], prefix: str, depth: int) -> tuple[dict[str, str | None], list[Any]]:
    check_depth(depth)
    own: dict[str, str | None] = {}
    lists = []
    for key, value in item.items():
        name = prefix + key.lstrip("#^*")
        if isinstance(value, str) or value is None:
            own[name] = value
        elif isinstance(value, bool):
            own[name] = "true" if value else "false"
        elif isinstance(value, dict):
            inner, inner_lists = _flattened(value, name + ".", depth + 1)
            own |= inner
            lists += inner_lists
        elif value and isinstance(value[0], dict):
            # Samsara names a signal by its list of times and values.
            is_series = value[0].keys() == {"time", "value"} and has_role(FIX_ROLES, key)
            lists.append([{"time": at.get("time"), key: at.get("value")} for at in value] if is_series else value)
    return own, lists


def _feature(geometry: dict[str, Any], properties: dict[str, Any], request: Request) -> Iterator[Record]:
    own = _flattened(properties, "", 0)[0]
    kind, coordinates = geometry.get("type"), geometry.get("coordinates") or []
    if kind == "Point" and len(coordinates) > 1:
        yield {**own, "lon": coordinates[0], "lat": coordinates[1]}
    elif request.kind == "sites":
        yield {**own, "geometry": json.dumps({"type": kind, "coordinates": _numeric(coordinates, 0)})}
    elif kind in ("LineString", "MultiPoint", "MultiLineString"):
        lists = {**properties, **(properties.get("coordinateProperties") or {})}
        times: list[Any] = next((lists[key] for key in _TIME_LISTS if isinstance(lists.get(key), list)), [])
        if kind == "MultiLineString":
            coordinates = [point for line in coordinates for point in line]
            times = [time for line in times for time in (line if isinstance(line, list) else [line])]
        if len(times) != len(coordinates):
            yield {FAULT: "that are lines without a time for each point"}
            return
        for point, time in zip(coordinates, times, strict=True):
            yield {**own, "time": time, "lon": point[0], "lat": point[1]}
    else:
        yield own


def _numeric(coordinates: Any, depth: int) -> Any:
    check_depth(depth)
    return [_numeric(part, depth + 1) for part in coordinates] if isinstance(coordinates, list) else float(coordinates)
