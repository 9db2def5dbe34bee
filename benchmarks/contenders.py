"""The work that speed.py and stops.py give each library: contenders.py TASK FILE. Prints JSON.

Each task runs in that library's own environment, and so imports what it needs itself.
"""

import json
import sys
import time
from datetime import timedelta
from pathlib import Path


def timed(work, repeats=5):
    """The shortest time after a first call, and the number of rows found."""
    rows, seconds = len(work()), []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return {"seconds": min(seconds), "rows": rows}


def fastmob_frame(path):
    import polars as pl

    fixes = pl.read_csv(path, try_parse_dates=True) if path.suffix == ".csv" else pl.read_parquet(path)
    return fixes.select(uid="vehicle", datetime="time", lat="lat", lng="lon")


def fastmob_stays(fixes, radius_m=100, duration_s=300):
    from fastmob.preprocessing import stay_locations

    return stay_locations(fixes, spatial_radius_km=radius_m / 1000, minutes_for_a_stop=duration_s / 60)


def fastmob_halts(path):
    fixes = fastmob_frame(path)
    return timed(lambda: fastmob_stays(fixes))


def fastmob_stops(path):
    fastmob_stays(fastmob_frame(path)).write_csv(path.with_suffix(".peer"))


def fastmob_stops_with_pandas(path):
    import pandas

    fixes = pandas.read_csv(path, parse_dates=["time"]).set_axis(["uid", "datetime", "lat", "lng"], axis=1)
    fastmob_stays(fixes).to_csv(path.with_suffix(".peer"))


def fastmob_run(path):
    """Stops, places and trips, with nothing written."""
    from fastmob import Positionfixes

    fixes = Positionfixes(fastmob_frame(path))
    stays = fixes.generate_staypoints(spatial_radius_km=0.1, minutes_for_a_stop=5)
    _, stays = stays.create_activity_flag(time_threshold_min=5).generate_user_locations()
    fixes.generate_triplegs(stays).generate_trips(stays)


def fastmob_grid(path):
    """Stays for each of a grid of settings, in one file beside the input."""
    import polars as pl

    fixes = fastmob_frame(path).drop_nulls()
    grid = [(radius, seconds) for radius in (2, 3, 5, 8, 12, 20, 30, 50, 80) for seconds in (4, 8, 11, 15, 20, 30, 45)]
    stays = pl.concat(fastmob_stays(fixes, *setting).with_columns(setting=pl.lit(str(setting))) for setting in grid)
    stays.select("setting", vehicle="uid", start="datetime", end="leaving_datetime").write_parquet(
        path.with_suffix(".peer")
    )


def geo_frame(path):
    import geopandas
    import pandas

    fixes = pandas.read_parquet(path)
    return geopandas.GeoDataFrame(fixes, geometry=geopandas.points_from_xy(fixes.lon, fixes.lat), crs=4326)


def trackintel_halts(path):
    import trackintel

    fixes = trackintel.Positionfixes(geo_frame(path).rename(columns={"vehicle": "user_id", "time": "tracked_at"}))
    settings = {"dist_threshold": 100, "time_threshold": 5, "gap_threshold": 1e7, "include_last": True}
    return timed(lambda: fixes.generate_staypoints(**settings)[1], repeats=1)


def movingpandas_halts(path):
    import movingpandas

    detector = movingpandas.TrajectoryStopDetector(
        movingpandas.TrajectoryCollection(geo_frame(path), "vehicle", t="time")
    )
    return timed(lambda: detector.get_stop_time_ranges(max_diameter=200, min_duration=timedelta(minutes=5)), repeats=1)


def skmob_halts(path):
    import pandas
    import skmob
    from skmob.preprocessing.detection import stay_locations

    fixes = pandas.read_parquet(path)
    fixes = skmob.TrajDataFrame(fixes, latitude="lat", longitude="lon", datetime="time", user_id="vehicle")
    return timed(lambda: stay_locations(fixes, spatial_radius_km=0.1, minutes_for_a_stop=5), repeats=1)


def waystop_halts(path):
    import waystop
    from waystop.halts.registry import DETECTORS

    fixes = waystop.read(path)
    return {name: timed(lambda name=name: waystop.find_halts(fixes, name)) for name in DETECTORS}


def waystop_calls(path):
    import waystop

    calls = {"run": lambda: waystop.run(path).stops, "stops": lambda: waystop.find_stops(path)}
    calls["inspect"] = lambda: str(waystop.inspect(path))
    return {name: timed(call, repeats=1) for name, call in calls.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
