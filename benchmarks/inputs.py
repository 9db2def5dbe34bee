"""Inputs for speed.py, made once and kept: inputs.py NAME prints the path of one.

A name is FIXES-INTERVAL-LAYOUT.SUFFIX. The layout is `fleet` (as simulated), `long` (one vehicle), `short`
(vehicles of 200 fixes), `taxis` (copies of the real ones), `shuffled` or `daily` (those taxis, out of order).
"""

import math
import sys
from datetime import timedelta

import polars as pl
from peers import STOPS, WORK

import waystop

GPS = ["vehicle", "time", "lat", "lon"]


def simulated(count, interval_s):
    days, parts = (28 if interval_s > 1 else 2), []
    while sum(map(len, parts)) < count:
        fleet = waystop.simulate(
            3 if count < 10**5 else 60, days, interval=timedelta(seconds=interval_s), seed=len(parts)
        )
        parts.append(fleet.fixes.select(GPS).with_columns(vehicle=f"{len(parts)}-" + pl.col("vehicle")))
    return pl.concat(parts).head(count)


def one_after_another(fixes):
    """One vehicle that makes all the vehicles' moves in turn, with no silence longer than an hour."""
    same = pl.col("vehicle") == pl.col("vehicle").shift()
    minute = pl.duration(minutes=1)
    return fixes.select(
        vehicle=pl.lit("one"),
        time=pl.datetime(2000, 1, 3, time_zone="UTC")
        + pl.when(same).then(pl.col("time").diff().clip(None, minute)).otherwise(60 * minute).cum_sum(),
        lat="lat",
        lon="lon",
    )


def taxis(count):
    """Copies a few metres and seconds apart, so that no two fixes are alike."""
    real = pl.read_parquet(STOPS / "taxis" / "fixes.parquet", columns=GPS)
    copies = (
        real.with_columns(
            pl.col("vehicle") + f"-{copy}", pl.col("time") + timedelta(seconds=copy), pl.col("lat", "lon") + copy * 1e-5
        )
        for copy in range(math.ceil(count / len(real)))
    )
    return pl.concat(copies).head(count).with_columns(pl.col("lat", "lon").round(5))


def make(path):
    count, interval_s, layout = path.stem.split("-")
    fixes = taxis(int(count)) if layout in ("taxis", "shuffled", "daily") else simulated(int(count), int(interval_s))
    if layout == "long":
        fixes = one_after_another(fixes)
    elif layout == "short":
        fixes = fixes.with_columns(vehicle=pl.format("{}-{}", "vehicle", pl.int_range(pl.len()) // 200))
    elif layout == "shuffled":
        fixes = fixes.sample(fraction=1, shuffle=True, seed=0)
    scratch = path.with_name("unfinished-" + path.name)
    if layout == "daily":
        for (date,), day in fixes.group_by(pl.col("time").dt.date()):
            day.sort("time").write_parquet(scratch / f"{date}.parquet", mkdir=True)
    elif path.suffix == ".csv":
        fixes.write_csv(scratch, datetime_format="%Y-%m-%dT%H:%M:%SZ", float_precision=6)
    else:
        fixes.write_parquet(scratch)
    scratch.rename(path)


if __name__ == "__main__":
    wanted = WORK / "inputs" / sys.argv[1]
    wanted.parent.mkdir(parents=True, exist_ok=True)
    if not wanted.exists():
        make(wanted)
    print(wanted)
