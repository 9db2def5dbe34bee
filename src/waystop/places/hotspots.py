"""Where the fleet loses most time in traffic."""

import numpy as np
import polars as pl

from waystop.core.cells import centres, cubes, gather, to_points, to_positions
from waystop.core.schema import HOTSPOTS, conform
from waystop.places.grouping import YARD_RADIUS_M

RADIUS_M = 60.0
CUBE_M = 30.0
MAX_HOTSPOTS = 1000


def find_hotspots(traffic: pl.DataFrame, vehicles: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """The worst spots, the worst first. Vehicles go by their row in `vehicles`, which has their `base`."""
    points = to_points(traffic["lat"].to_numpy(), traffic["lon"].to_numpy())
    # Shuffling in the yard is no congestion, and would head the list.
    bases = vehicles.select(place="base").join(places, on="place", how="left", maintain_order="left")
    from_base = points - to_points(bases["lat"].to_numpy(), bases["lon"].to_numpy())[traffic["vehicle"]]
    on_road = ~(np.einsum("ij,ij->i", from_base, from_base) < YARD_RADIUS_M**2)
    traffic, points = traffic.select("vehicle", "duration_s").filter(on_road), points[on_road]

    cube = cubes(points, CUBE_M)
    middles, halts = centres(points, cube), np.bincount(cube).astype(float)
    spot_of_cube = gather(middles, halts, RADIUS_M)
    spot = spot_of_cube[cube]
    lat, lon = to_positions(centres(middles, spot_of_cube, halts))
    traffic_s = np.bincount(spot, traffic["duration_s"].to_numpy())
    spots = pl.DataFrame({"lat": lat, "lon": lon, "halts": np.bincount(spot), "traffic_s": traffic_s})
    worst = np.argsort(-traffic_s, kind="stable")[:MAX_HOTSPOTS]
    visits = traffic.select("vehicle", spot=spot).filter(np.isin(spot, worst)).unique()
    return conform(spots[worst].with_columns(vehicles=np.bincount(visits["spot"])[worst]), HOTSPOTS)
