"""The map: places, stops and traffic over the roads that the fleet drove."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.sphere import METRES_PER_DEGREE, RADIUS_M
from waystop.diaries.account import Account
from waystop.report import wording
from waystop.report.chart import INK, Figure, Part, axis, figure, legend_name, literal
from waystop.report.palette import Palette

MAX_ROAD_CELLS = 200_000
MAX_DOTS = 20_000
MAX_PLACES = 200
HOTSPOT_LETTERS = "ABCDEFGHIJ"

_ROAD_CELL_M = 20
_MERCATOR_LIMIT = 85.05
# A share of the points, on each side, that may lie outside the first view if it is far from the rest.
_STRAYS = 0.02
_FRAMING_STOPS = 1000


@dataclass(frozen=True)
class Plane:
    """Web Mercator, as street tiles use it, in kilometres that are true at a centre."""

    lat: float
    lon: float

    @classmethod
    def around(cls, account: Account) -> "Plane":
        """Centred on the stops, or on the roads or vehicles if there are none."""
        tables = (account.stops, account.roads, account.vehicles)
        located = (_spread(table.select("lat", "lon"), MAX_DOTS).drop_nulls() for table in tables)
        points = next((table for table in located if len(table)), None)
        if points is None:
            return cls(0.0, 0.0)
        # Always one of the longitudes themselves, since a mean is lost across the antimeridian.
        lat, lon = points.select(pl.col("lat", "lon").quantile(0.5, "nearest")).row(0)
        return cls(round(min(max(lat, -_MERCATOR_LIMIT), _MERCATOR_LIMIT), 3), round(lon, 3))

    def project(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table with x and y."""
        shrink = math.cos(math.radians(self.lat)) / 1000
        east = (pl.col("lon") - self.lon + 180) % 360 - 180
        north = pl.col("lat").clip(-_MERCATOR_LIMIT, _MERCATOR_LIMIT).radians().tan().arcsinh()
        north -= math.asinh(math.tan(math.radians(self.lat)))
        return table.with_columns(x=east * METRES_PER_DEGREE * shrink, y=north * RADIUS_M * shrink)


def fleet_map(account: Account, palette: Palette) -> Figure:
    """The map. Its layout's `meta` has the centre and, in words, what was thinned."""
    plane = Plane.around(account)
    roads, cell_m = _road_cells(account.roads, plane)
    stops = plane.project(_spread(account.stops.select("lat", "lon", "activity"), MAX_DOTS))
    filtered = account.halts.select("lat", "lon", "purposeful").filter(~pl.col("purposeful"))
    places = plane.project(account.places.head(MAX_PLACES))
    traffic = _dots("Filtered halts", plane.project(_spread(filtered, MAX_DOTS)), palette["traffic"], 3.5)
    dot_size = np.interp(len(stops), [10, 2000, MAX_DOTS], [13, 5, 2.5])
    layers = [
        traffic | {"visible": "legendonly"},
        *(
            _dots(f"Stops: {legend_name(name)}", part, colour, float(dot_size))
            for name, colour in palette.items()
            if len(part := stops.filter(pl.col("activity") == name))
        ),
        _places(places),
        _hotspots(plane.project(worst_spots(account)), palette["traffic"]),
    ]
    sizes = [("stop", account.stops, MAX_DOTS), ("filtered halt", filtered, MAX_DOTS)]
    thinned = [
        f"{limit:,} of the {wording.count(len(t), noun)}, evenly spread" for noun, t, limit in sizes if len(t) > limit
    ]
    if len(account.places) > MAX_PLACES:
        thinned.append(
            f"rings around the {MAX_PLACES} most visited of the {wording.count(len(account.places), 'place')}"
        )
    if len(account.roads) > MAX_ROAD_CELLS:
        thinned.append(f"roads in cells of {wording.distance(cell_m)} instead of {_ROAD_CELL_M} m")

    # Enough stops frame the area of work by themselves, without the roads of the odd long trip.
    framing = [stops] if len(stops) > _FRAMING_STOPS else [stops, roads]
    x, y = (_view([table[side].drop_nulls() for table in framing]) for side in "xy")
    frame = {"showgrid": False, "automargin": False, "showline": True, "mirror": True, "linecolor": "#c9cfd8"}
    layout = {
        "xaxis": axis(f"East of longitude {plane.lon}° (km)") | frame | {"range": x},
        "yaxis": axis(f"North of latitude {plane.lat}° (km)") | frame | {"range": y, "scaleanchor": "x"},
        # The report paints behind the plot, so its frame must not move.
        "margin": {"l": 56, "r": 180, "t": 28, "b": 46, "autoexpand": False},
        "legend": {"x": 1.01, "y": 1, "itemsizing": "constant"},
        "dragmode": "pan",
        "showlegend": True,
        "meta": {"lat": plane.lat, "lon": plane.lon, "cell_km": cell_m / 1000, "thinned": thinned},
    }
    return figure([_roads(roads), *(layer for layer in layers if len(layer["x"]))], layout, height=660)


def worst_spots(account: Account) -> pl.DataFrame:
    """The hotspots that get a letter. A single halt is chance, and does not."""
    return account.hotspots.filter(pl.col("halts") > 1).head(len(HOTSPOT_LETTERS))


def _spread(table: pl.DataFrame, limit: int) -> pl.DataFrame:
    return table if len(table) <= limit else table[np.linspace(0, len(table) - 1, limit).astype(np.int64)]


def _road_cells(roads: pl.DataFrame, plane: Plane) -> tuple[pl.DataFrame, float]:
    """The cells, merged into larger ones until they are few enough, and their width."""
    cells, cell_m = plane.project(roads).select("x", "y", "passes"), _ROAD_CELL_M
    while len(cells) > MAX_ROAD_CELLS:
        cell_m = math.ceil(cell_m * max(1.4, math.sqrt(len(cells) / MAX_ROAD_CELLS)) / 10) * 10
        column, row = ((pl.col(side) * 1000 / cell_m).floor().cast(pl.Int64) for side in "xy")
        # Each keeps the position of its busiest part, which lies on a road.
        busiest = pl.col("x", "y", "passes").get(pl.col("passes").arg_max())
        cells = cells.group_by(cell=row * 2**32 + column).agg(busiest).sort("cell")
    return cells, cell_m


def _view(layers: list[pl.Series]) -> list[float]:
    """A range that holds the centre and each layer's values, but for its far strays."""
    ends = [0.0]
    for values in (layer.to_numpy() for layer in layers if len(layer)):
        low, high = np.quantile(values, [_STRAYS, 1 - _STRAYS])
        reach = (high - low) / 4 + 1
        near = values[(values >= low - reach) & (values <= high + reach)]
        ends += [float(near.min()), float(near.max())]
    margin = 0.04 * (max(ends) - min(ends)) + 0.15
    return [min(ends) - margin, max(ends) + margin]


def _points(name: str, table: pl.DataFrame) -> Part:
    return {"name": name, "mode": "markers", "x": table["x"].to_numpy(), "y": table["y"].to_numpy()}


def _dots(name: str, table: pl.DataFrame, colour: str, size: float) -> Part:
    """A layer too large for SVG. Notebooks draw it with WebGL, and the report on a canvas."""
    marker = {"color": colour, "size": size, "opacity": 0.8}
    return _points(name, table) | {"type": "scattergl", "marker": marker, "hoverinfo": "skip"}


def _roads(cells: pl.DataFrame) -> Part:
    weight = np.log1p(cells["passes"].to_numpy())
    # Few cells have to be bold to be seen, and many have to be faint or they merge.
    size, faintest = (float(np.interp(len(cells), [5000, 100_000], ends)) for ends in ([2.2, 1.4], [0.4, 0.1]))
    layer = _dots("Roads driven", cells, "#8a94a3", size)
    layer["marker"]["opacity"] = (faintest + (0.9 - faintest) * (weight / weight.max(initial=1)) ** 1.5).round(1)
    return layer


def _places(places: pl.DataFrame) -> Part:
    text = [
        f"<b>{literal(name)}</b><br>{wording.count(stops, 'stop')} by {wording.count(vehicles, 'vehicle')}"
        f"<br>Median stay {wording.duration(median_s)}"
        for name, stops, vehicles, median_s in places.select("place", "stops", "vehicles", "median_duration_s").rows()
    ]
    stops = places["stops"].to_numpy()
    size = 6 + 24 * np.sqrt(stops / stops.max(initial=200))
    marker = {"size": size, "color": "rgba(255,255,255,0.1)", "line": {"color": INK, "width": 0.7}}
    return _points("Places, by visits", places) | {
        "type": "scatter",
        "marker": marker,
        "text": text,
        "hoverinfo": "text",
    }


def _hotspots(spots: pl.DataFrame, colour: str) -> Part:
    spots = spots.reverse()  # The worst is drawn last, on top.
    text = [
        f"<b>{wording.duration(lost_s)} in traffic</b><br>{wording.count(halts, 'halt')}"
        for lost_s, halts in spots.select("traffic_s", "halts").rows()
    ]
    return _points("Worst traffic", spots) | {
        "type": "scatter",
        "mode": "markers+text",
        "marker": {"symbol": "square", "size": 16, "color": colour, "line": {"color": "white", "width": 1}},
        "text": list(reversed(HOTSPOT_LETTERS[: len(spots)])),
        "textfont": {"color": "white", "size": 11, "weight": 700},
        "hovertext": text,
        "hoverinfo": "text",
    }
