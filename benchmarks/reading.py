"""Reading speed: CSV against Polars given the schema, and each other format at one and ten times a usual size.

Run: python benchmarks/reading.py [ROWS_OF_CSV]. The fixes are generated, and each time is the best of three.
"""

import json
import sys
import tempfile
import timeit
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import can
import numpy as np
import polars as pl

import waystop

USUAL_ROWS = 10_000
DBC = """VERSION ""
BU_:
BO_ 3 position: 8 Vector__XXX
 SG_ Latitude : 0|32@1- (1e-07,0) [-90|90] "deg" Vector__XXX
 SG_ Longitude : 32|32@1- (1e-07,0) [-180|180] "deg" Vector__XXX
"""


def generated(rows: int, vehicles: int = 1) -> pl.DataFrame:
    walk = np.random.default_rng(0).normal(0, 1e-4, (2, rows)).cumsum(axis=1)
    each = rows // vehicles
    return pl.DataFrame({"lat": 52.5 + walk[0], "lon": 13.4 + walk[1]}).select(
        pl.format("truck-{}", pl.row_index() // each).alias("vehicle"),
        (datetime(2024, 6, 3, tzinfo=UTC) + pl.duration(seconds=pl.row_index() % each)).alias("time"),
        pl.col("lat", "lon").round(6),
    )


def best_s(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def write(fixes: pl.DataFrame, path: Path) -> None:
    def lines(template: str) -> str:
        return "".join(template.format(t=t, y=y, x=x, minutes=y % 1 * 60) + "\n" for _, t, y, x in fixes.rows())

    match path.suffix:
        case ".parquet":
            fixes.rename({"lat": "latitude"}).write_parquet(path)
        case ".xlsx":
            fixes.with_columns(pl.col("time").dt.replace_time_zone(None)).write_excel(path)
        case ".jsonl":
            fixes.write_ndjson(path)
        case ".gpx":
            path.write_text("<gpx>" + lines('<trkpt lat="{y}" lon="{x}"><time>{t:%FT%TZ}</time></trkpt>') + "</gpx>")
        case ".kml":
            points = lines("<when>{t:%FT%TZ}</when><coord>{x} {y} 0</coord>")
            path.write_text(f"<kml><Placemark><Track>{points}</Track></Placemark></kml>")
        case ".nmea":
            path.write_text(lines("$GPRMC,{t:%H%M%S},A,52{minutes:07.4f},N,01324.0000,E,,,{t:%d%m%y},,"))
        case ".geojson":
            line = {"type": "LineString", "coordinates": fixes.select("lon", "lat").rows()}
            times = {"coordTimes": [time.isoformat() for time in fixes["time"]]}
            path.write_text(json.dumps({"type": "Feature", "geometry": line, "properties": times}))
        case _:
            with can.Logger(path) as logger:
                for _, time, lat, lon in fixes.rows():
                    data = (np.array([lat, lon]) * 1e7).astype("<i4").tobytes()
                    logger(can.Message(time.timestamp(), 3, is_extended_id=False, data=data, channel=1))


def compare_csv(folder: Path, rows: int) -> None:
    fixes, path = generated(rows, 500), folder / "fixes.csv"
    spellings = {
        "times with offsets": (fixes, "%FT%T%:z"),
        "times with Z": (fixes, "%FT%TZ"),
        "times without a zone": (fixes.with_columns(pl.col("time").dt.replace_time_zone(None)), "%F %T"),
        "epoch seconds": (fixes.with_columns(pl.col("time").dt.epoch("s")), None),
        "epoch seconds, in order of time": (fixes.with_columns(pl.col("time").dt.epoch("s")).sort("time"), None),
    }
    for name, (table, format) in spellings.items():
        table.write_csv(path, datetime_format=format)
        polars_s = best_s(partial(pl.read_csv, path, schema=table.schema))
        ours_s = best_s(partial(waystop.read, path, timezone="UTC"))
        print(f"CSV, {rows:,} rows, {name}: {ours_s:.2f} s, Polars {polars_s:.2f} s, ratio {ours_s / polars_s:.2f}")


def measure_growth(folder: Path) -> None:
    (folder / "gps.dbc").write_text(DBC)
    for suffix in ("parquet", "xlsx", "jsonl", "gpx", "kml", "nmea", "geojson", "log", "asc", "blf", "mf4"):
        times_s = []
        for rows in (USUAL_ROWS, 10 * USUAL_ROWS):
            write(generated(rows), path := folder / f"{rows}.{suffix}")
            times_s.append(best_s(partial(waystop.read, path, timezone="UTC", dbc=folder / "gps.dbc")))
        print(
            f"{suffix}: {times_s[0]:.2f} s for {USUAL_ROWS:,} fixes, {times_s[1] / times_s[0]:.1f}x for ten times that"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_csv(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
        measure_growth(Path(scratch))
