"""GPX and KML tracks."""

import io
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from waystop.core.errors import InputError
from waystop.reading.formats.records import Record, check_depth, from_records
from waystop.reading.formats.streams import whole_text
from waystop.reading.table import Request, Table

# The children of a GPX point that are kept, with the units that the schema and Garmin's extension give them.
_GPX_FIELDS = {"time": "time (UTC)", "speed": "speed (m/s)", "hdop": "hdop", "ele": "elevation", "sat": "satellites"}


def load(path: Path, request: Request) -> Table:
    """The timed points of a GPX or KML file or, as sites, its named points and areas."""
    elements = _elements(whole_text(path).lstrip())
    root = next(elements).tag
    if root not in ("gpx", "kml"):
        raise InputError(f"it holds <{root[:40]}>, not GPX or KML. Export it as one of those, or as CSV.")
    kinds: dict[str, list[Record]] = {"track": [], "route": [], "point": [], "area": []}
    for kind, record in _gpx(elements) if root == "gpx" else _kml(elements):
        kinds[kind].append(record)
    records = kinds["track"] or kinds["route"] or kinds["point"]
    if request.kind == "sites":
        return from_records(root.upper(), kinds["point"] + kinds["area"])
    if 2 * sum(bool(record.get("time") or record.get("time (UTC)")) for record in records) < max(len(records), 1):
        raise InputError(
            "most of its points have no time, so it is a planned route or lost its times. Export the recorded track."
        )
    return from_records(root.upper(), records)


def _elements(text: str) -> Iterator[Element]:
    """The root as it starts, then each element as it ends, without namespaces."""
    depth = 0
    try:
        for event, element in iterparse(io.StringIO(text), ("start", "end")):
            element.tag = element.tag.rpartition("}")[2]
            depth += 1 if event == "start" else -1
            check_depth(depth)
            if event == "end" or depth == 1:
                yield element
    except DefusedXmlException as error:
        raise InputError("it defines XML entities, which waystop does not expand. Export it again.") from error


def _gpx(elements: Iterator[Element]) -> Iterator[tuple[str, Record]]:
    kinds = {"trkpt": "track", "rtept": "route", "wpt": "point"}
    tracks = 0
    for element in elements:
        tracks += element.tag == "trk"
        if element.tag in kinds:
            fields = {_GPX_FIELDS[child.tag]: child.text for child in element.iter() if child.tag in _GPX_FIELDS}
            position = {"lat": element.get("lat"), "lon": element.get("lon")}
            fields |= {"name": element.findtext("name")} if element.tag == "wpt" else {}
            yield kinds[element.tag], {**position, **fields, "track": str(tracks + 1)}
            element.clear()


def _kml(elements: Iterator[Element]) -> Iterator[tuple[str, Record]]:
    for mark in (element for element in elements if element.tag == "Placemark"):
        for track in mark.iter("Track"):
            times, points = track.findall("when"), track.findall("coord")
            if len(times) != len(points):
                raise InputError(f"a track has {len(points)} points but {len(times)} times. Export it again.")
            for when, point in zip(times, points, strict=True):
                yield "track", {"time": when.text, **_position(point.text), "track": mark.findtext("name")}
        if (point_text := mark.findtext(".//Point/coordinates")) is not None:
            stamp = mark.findtext("TimeStamp/when") or mark.findtext("TimeSpan/begin")
            yield "point", {"time": stamp, **_position(point_text), "name": mark.findtext("name")}
        elif polygons := [_rings(polygon) for polygon in mark.iter("Polygon")]:
            yield "area", {"name": mark.findtext("name"), "geometry": f"MULTIPOLYGON ({', '.join(polygons)})"}
        mark.clear()


def _rings(polygon: Element) -> str:
    """A KML polygon in WKT."""
    rings = ((ring.text or "").split() for ring in polygon.iter("coordinates"))
    return "(" + ", ".join(f"({', '.join(' '.join(point.split(',')[:2]) for point in ring)})" for ring in rings) + ")"


def _position(text: str | None) -> Record:
    return dict(zip(("lon", "lat"), (text or "").replace(",", " ").split(), strict=False))
