"""Giving each stop a place, and describing the places."""

import numpy as np
import polars as pl

from waystop.core.cells import centres, to_points, to_positions
from waystop.core.schema import PLACES, SITES, TEXT, conform
from waystop.core.sphere import distance_between
from waystop.places.grouping import PLACE_RADIUS_M, group_stops
from waystop.places.sites import match_sites, site_activities

LONG_STOP_S = 4 * 3600
FREQUENT_STOPS = 3


def find_places(stops: pl.DataFrame, sites: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """The row of each stop's place, null if it has no position, and the places.

    These have `place`, `lat` and `lon`. Sites also have their `name`, `kind` and `site_activity`.
    """
    located = stops.select("lat", "lon", "duration_s").with_row_index("row").drop_nulls()
    lat, lon = located["lat"].to_numpy(), located["lon"].to_numpy()
    place = match_sites(lat, lon, sites) if len(sites) else np.full(len(lat), -1)
    free = place < 0
    visited, place[~free] = np.unique(place[~free], return_inverse=True)
    sites = sites.with_columns(
        place=_distinct(sites["name"].fill_null("site")), site_activity=site_activities(sites["kind"])
    )
    named = sites.drop("radius_m", "polygon")[visited]

    points = to_points(lat[free], lon[free])
    group = group_stops(points, located["duration_s"].to_numpy()[free] >= LONG_STOP_S)
    group = np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]  # The busiest comes first.
    place[free] = len(named) + group
    lat, lon = to_positions(centres(points, group))
    unnamed = pl.DataFrame({"place": _numbers(len(lat), sites["place"]), "lat": lat, "lon": lon})
    rows = pl.repeat(None, len(stops), dtype=pl.Int64, eager=True).scatter(located["row"], place)
    return rows, pl.concat([named, unnamed], how="diagonal")


def describe_places(places: pl.DataFrame, stops: pl.DataFrame) -> pl.DataFrame:
    """The places with their visits and time on site, the busiest first."""
    visits = stops.group_by("place").agg(
        stops=pl.len(),
        vehicles=pl.col("vehicle").n_unique(),
        median_duration_s=pl.col("duration_s").median(),
        total_duration_s=pl.col("duration_s").sum(),
    )
    described = places.join(visits, on="place", maintain_order="left")
    return conform(described.sort("stops", descending=True, maintain_order=True), PLACES)


def unnamed_sites(places: pl.DataFrame, stops: pl.DataFrame) -> pl.DataFrame:
    """Frequent places that have no name, as a sites file whose circles hold their stops."""
    frequent = places.filter(pl.col("name").is_null(), pl.col("stops") >= FREQUENT_STOPS)
    away_m = distance_between(pl.col("lat"), pl.col("lon"), pl.col("lat_right"), pl.col("lon_right"))
    radii = (
        stops.select("place", "lat", "lon")
        .join(frequent.select("place", "lat", "lon"), on="place")
        .group_by("place")
        .agg(radius_m=((away_m.max() + 1) / 25).ceil().mul(25).clip(PLACE_RADIUS_M))
    )
    columns = {name: kind for name, kind in (SITES | PLACES).items() if name not in ("place", "polygon")}
    return conform(
        frequent.join(radii, on="place", maintain_order="left").with_columns(name="place", kind=None), columns
    )


def _distinct(names: pl.Series) -> pl.Series:
    """Names as ids. Branches of a chain share a name, so later ones become "name (2)" and so on."""
    name = pl.col("name")
    turn = name.cum_count().over(name)
    while names.is_duplicated().any():
        names = names.to_frame().select(pl.when(turn == 1).then(name).otherwise(name + pl.format(" ({})", turn)))[
            "name"
        ]
    return names


def _numbers(count: int, taken: pl.Series) -> pl.Series:
    """P1, P2 and so on, except those that sites have kept as their names."""
    ids = "P" + pl.int_range(1, count + len(taken) + 1, eager=True).cast(TEXT)
    return ids.filter(~ids.is_in(taken.implode())).head(count)
