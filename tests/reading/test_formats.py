import bz2
import gzip
import json
import lzma
import random
import subprocess
import sys
from contextlib import suppress
from functools import reduce
from operator import xor

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.core.errors import InputError


def track(seed=0):
    draw = random.Random(seed)
    start = Track(lat=draw.uniform(-60, 60), lon=draw.uniform(-170, 170))
    return start.stand(8).drive(5).stand(draw.randint(6, 12)).drive(4).stand(8).fixes(seed=seed)


def lines(fixes, template, header=""):
    return header + "".join(template.format(t=t, y=y, x=x, s=t.timestamp()) + "\n" for _, t, y, x in fixes.rows())


def nmea(fixes):
    def angle(degrees, width, sides):
        return f"{int(abs(degrees)):0{width}}{abs(degrees) % 1 * 60:09.6f},{sides[degrees < 0]}"

    bodies = [
        f"GPRMC,{t:%H%M%S},A,{angle(y, 2, 'NS')},{angle(x, 3, 'EW')},,,{t:%d%m%y},," for _, t, y, x in fixes.rows()
    ]
    return "".join(f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies)


def geojson(fixes):
    line = {"type": "LineString", "coordinates": fixes.select("lon", "lat").rows()}
    times = [time.isoformat() for time in fixes["time"]]
    return json.dumps({"type": "Feature", "geometry": line, "properties": {"coordTimes": times}})


def csv(fixes):
    return lines(fixes, "{t:%FT%TZ},{y},{x}", "time,lat,lon\n")


TEXTS = {
    "csv": csv,
    "csv.gz": lambda f: gzip.compress(csv(f).encode()),
    "csv.bz2": lambda f: bz2.compress(csv(f).encode()),
    "csv.xz": lambda f: lzma.compress(csv(f).encode()),
    "utf16.csv": lambda f: csv(f).encode("utf-16"),
    "german.csv": lambda f: (
        lines(f, "{t:%d.%B.%Y};{t:%T};{y};{x}", "Titel\n\nDatum;Uhrzeit;Breite;Länge\n")
        .replace(".June.", " Jun ")
        .replace(".", ",")
        .encode("cp1252")
    ),
    "tsv": lambda f: lines(f, "{s:.0f}000\t {x} \t{y}\n", " TIMESTAMP\tLongitude (°)\tLatitude (°)\n") + "Total\t\t\n",
    "txt": lambda f: lines(f, "{y}  {x} {s}", "lat lng unix_time\n"),
    "app.csv": lambda f: lines(f, "{t:%a %b %d %T} GMT+00:00 {t:%Y},{x},{y},-", "GPS Time, Longitude, Latitude,Fuel\n"),
    "ampm.csv": lambda f: lines(f, '"{t:%b %d, %Y %I:%M:%S %p}",POINT ({x} {y})', "DateTime,geometry\n"),
    "jsonl": lambda f: lines(f, '{{"time": "{t}", "gps": {{"latitude": {y}, "longitude": {x}}}}}'),
    "long.csv": lambda f: lines(f, "{s},latitude,{y}\n{s},longitude,{x}", "timestamp,name,value\n"),
    "gpx": lambda f: (
        lines(f, '<trkpt lat="{y}" lon="{x}"><time>{t:%FT%TZ}</time></trkpt>', "<gpx><trk>") + "</trk></gpx>"
    ),
    "kml": lambda f: (
        lines(f, "<when>{t:%FT%TZ}</when><coord>{x} {y} 0</coord>", "<kml><Placemark><Track>")
        + "</Track></Placemark></kml>"
    ),
    "nmea": nmea,
    "geojson": geojson,
}
FORMATS = [*TEXTS, "parquet", "xlsx"]


def write(fixes, format, folder):
    path = folder / f"v1.{format}"
    if format == "parquet":
        fixes.rename({"lat": "Latitude"}).write_parquet(path)
    elif format == "xlsx":
        fixes.with_columns(pl.col("time").dt.replace_time_zone(None)).write_excel(path, position="B3")
    else:
        content = TEXTS[format](fixes)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_fixes_and_halts(format, tmp_path):
    fixes = track(FORMATS.index(format))
    read = waystop.read(write(fixes, format, tmp_path), timezone="UTC")
    assert_frame_equal(read.select("time", "lat", "lon"), fixes.drop("vehicle"), rel_tol=0, abs_tol=1e-7)
    assert waystop.read(read) is read
    assert_frame_equal(*(waystop.find_halts(table).select("start", "end") for table in (read, fixes)))


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files_give_fixes_or_an_input_error(format, tmp_path):
    path = write(track().head(30), format, tmp_path)
    content, draw = path.read_bytes(), random.Random(format)
    for attempt in range(6):
        at = draw.randrange(len(content))
        path.write_bytes(content[:at] + (draw.randbytes(3) + content[at + 3 :] if attempt % 2 else b""))
        with suppress(InputError):
            assert waystop.read(path, timezone="UTC").columns[:4] == ["vehicle", "time", "lat", "lon"]


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.lazy])
def test_tables_of_other_libraries_are_read(convert):
    assert_frame_equal(waystop.read(convert(track())), track())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"time,lat,lon\n", "no rows"),
        (b'<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "entities"),
        (b"<gpx>" + b"<a>" * 100, "nests"),
        (b"[" * 100_000, "nests"),
        (b"time,lat,lon\n" + b"1" * 2_000_000, "line of over"),
        (b"time,lat,lon\n2024-06-03T08:00:00Z,north,east\n", "most positions"),
        (b"a," * 5000 + b"\n", "columns"),
        (b"time,lat,lon\n2024-06-03T08:00:00Z,1,1\n" + b"2024-06-03T08:00:00Z,52,5,13,4\n" * 3, "most of its"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_are_refused_with_their_cause(content, cause, tmp_path):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        waystop.read(tmp_path / "a")


def test_a_small_csv_loads_no_heavy_library(tmp_path):
    heavy = {"numba", "pandas", "pyarrow", "pyproj", "shapely", "fastexcel", "charset_normalizer", "pynmea2"}
    script = f"import sys, waystop; waystop.read(sys.argv[1]); sys.exit(sorted({heavy} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", script, write(track(), "csv", tmp_path)], check=True)


DBC = """VERSION ""
BU_:
BO_ 3 pos: 8 Vector__XXX
 SG_ Latitude : 0|32@1- (1e-07,0) [-90|90] "deg" Vector__XXX
 SG_ Longitude : 32|32@1- (1e-07,0) [-180|180] "deg" Vector__XXX
BO_ 2364540158 EEC1: 8 Vector__XXX
 SG_ EngineSpeed : 24|16@1+ (0.125,0) [0|8031.875] "rpm" Vector__XXX
BA_DEF_ "ProtocolType" STRING ;
BA_DEF_DEF_ "ProtocolType" "";
BA_ "ProtocolType" "J1939";
"""


@pytest.mark.parametrize("suffix", ["log", "blf", "asc", "mf4"])
def test_can_values_hold_briefly_and_never_backwards(suffix, tmp_path):
    can = pytest.importorskip("can")
    (tmp_path / "a.dbc").write_text(DBC)
    position = (525_000_000).to_bytes(4, "little") + (134_000_000).to_bytes(4, "little")
    with can.Logger(tmp_path / f"a.{suffix}") as logger:
        for second in range(12):
            now = 1_717_401_600 + second
            logger(can.Message(now, 3, is_extended_id=False, data=position, channel=1))
            if 2 <= second <= 5:
                rpm = b"\x50\x14" if second < 5 else b"\xff\xff"
                logger(can.Message(now + 0.5, 0x0CF00400, data=bytes(3) + rpm + bytes(3), channel=1))
    fixes = waystop.read(tmp_path / f"a.{suffix}", dbc=tmp_path / "a.dbc", timezone="UTC")
    assert fixes["engine_rpm"].to_list() == [None] * 3 + [650.0] * 5 + [None] * 4
    assert fixes["lat"].round(6).unique().to_list() == [52.5]
    shown = waystop.inspect(tmp_path / f"a.{suffix}", dbc=tmp_path / "a.dbc", timezone="UTC").inputs[0]["columns"]
    assert shown["lat"]["name"].startswith("Latitude")


@pytest.mark.parametrize("suffix", ["log", "asc"])
def test_damaged_lines_of_a_can_log_are_skipped_and_located(suffix, tmp_path):
    can = pytest.importorskip("can")
    (tmp_path / "a.dbc").write_text(DBC)
    position = (525_000_000).to_bytes(4, "little") + (134_000_000).to_bytes(4, "little")
    with can.Logger(path := tmp_path / f"a.{suffix}") as logger:
        for second in range(30):
            logger(can.Message(1_717_401_600 + second, 3, is_extended_id=False, data=position, channel=1))
    lines = path.read_text().split("\n")
    for number in (12, 13, 20):
        lines[number - 1] = lines[number - 1].replace("1F", "?F")
    path.write_text("\n".join(lines))
    found = waystop.inspect(path, dbc=tmp_path / "a.dbc", timezone="UTC")
    assert found.inputs[0]["skipped"] == {"that are damaged": {"count": 3, "lines": [12, 13, 20]}}
    assert found.vehicles["fixes"].to_list() == [27]


@pytest.mark.parametrize(
    ("name", "options", "asks", "fixes"),
    [
        ("snowploughs.csv.gz", {}, None, 13_389),
        ("car_obd.csv.gz", {}, None, 23_187),
        ("teslafi.csv", {"timezone": "America/New_York"}, "--timezone America/New_York", 231),
        ("bus_radians.csv.gz", {"crs": "radians"}, "--crs radians", 11_484),
        ("helsinki_epsg3067.csv.gz", {"crs": "EPSG:3067"}, "--crs", 22_685),
        ("cab_no_header.txt.gz", {"columns": {"lat": "1", "lon": "2", "time": "4"}}, "lon=2 --column time=4", 23_495),
        ("openxc.jsonl.gz", {}, None, 123),
        ("car.gpx", {}, None, 104),
        ("track.nmea", {}, None, 154),
        ("date_given_once.nmea", {}, None, 500),
        ("track.kml", {}, None, 451),
        ("coord_times.geojson", {}, None, 2395),
    ],
)
def test_real_files_read_with_what_their_message_asks_for(data, name, options, asks, fixes):
    if asks:
        with pytest.raises(InputError, match=asks):
            waystop.read(data / "files" / name)
    assert len(waystop.read(data / "files" / name, **options)) == fixes
