"""Where the fleet loses most time in traffic."""

import polars as pl

from waystop.core.cells import centres, to_points, to_positions
from waystop.core.schema import HOTSPOTS, conform
from waystop.places.grouping import group_traffic

MAX_HOTSPOTS = 1000


def find_hotspots(traffic: pl.DataFrame) -> pl.DataFrame:
    """The worst spots, the worst first, from the traffic halts."""
    points = to_points(traffic["lat"].to_numpy(), traffic["lon"].to_numpy())
    spot = group_traffic(points)
    lat, lon = to_positions(centres(points, spot))
    totals = (
        traffic.group_by(pl.Series("spot", spot))
        .agg(halts=pl.len(), vehicles=pl.col("vehicle").n_unique(), traffic_s=pl.col("duration_s").sum())
        .sort("spot")
        .with_columns(lat=lat, lon=lon)
    )
    return conform(totals.sort("traffic_s", descending=True, maintain_order=True).head(MAX_HOTSPOTS), HOTSPOTS)
