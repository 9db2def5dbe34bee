"""Files as their makers save them."""

import json
import zipfile
from datetime import UTC, datetime
from functools import reduce
from operator import xor

import polars as pl
import pytest
import shapely
import xlsxwriter
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.core.errors import InputError
from waystop.reading.fixes import open_fixes

FIXES = Track("a", datetime(2024, 6, 23, 23, 50, tzinfo=UTC)).stand(5).drive(10).stand(5).fixes(10)


def lines(template, header="", fixes=FIXES):
    def nmea(degrees, width):
        return f"{int(degrees):0{width}}{degrees % 1 * 60:09.6f}"

    rows = (
        template.format(t=t, y=y, x=x, ny=nmea(y, 2), nx=nmea(x, 3), s=t.timestamp() % 86400)
        for _, t, y, x in fixes.rows()
    )
    return header + "".join(row + "\n" for row in rows)


def saved(folder, text, name="a.csv"):
    (folder / name).write_text(text)
    return folder / name


def assert_same_track(fixes):
    assert_frame_equal(fixes["time", "lat", "lon"], FIXES["time", "lat", "lon"], abs_tol=1e-7)


def test_nmea_fixes_that_are_not_for_navigation_are_valid(tmp_path):
    bodies = lines("GNRMC,{t:%H%M%S}.00,A,{ny},N,{nx},E,,,{t:%d%m%y},,,A,V").split()
    text = "".join(f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies)
    fixes = waystop.read(saved(tmp_path, text))
    assert_same_track(fixes)
    assert fixes["valid"].all()


def test_degrees_and_minutes_with_a_hemisphere_are_read(tmp_path):
    assert_same_track(waystop.read(saved(tmp_path, lines("{t:%FT%TZ},{ny},N,{nx},E", "time,lat,ns,lon,ew\n"))))


def test_traccar_sheets_are_vehicles_with_their_ignition(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "report.xlsx") as book:
        for device in ("Van 1", "Van 2"):
            rows = [["Report type:", "Route"], ["Device:", device], ["Time", "Latitude", "Longitude", "Attributes"]]
            rows += [[t.isoformat(), y, x, "sat=9  ignition=true"] for _, t, y, x in FIXES.rows()]
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    fixes = waystop.read(tmp_path / "report.xlsx")
    assert_same_track(fixes.filter(vehicle="Van 2", ignition=True))


def test_tracks_at_the_same_time_are_not_one_vehicle(tmp_path):
    track = "<trk>" + lines('<trkpt lat="{y}" lon="{x}"><time>{t:%FT%TZ}</time></trkpt>') + "</trk>"
    with pytest.raises(InputError, match="--column vehicle=track"):
        waystop.read(saved(tmp_path, f"<gpx>{track * 2}</gpx>"))


@pytest.mark.parametrize("units", ["", ",,,km/h\n"])
def test_a_second_header_may_change_the_columns(units, tmp_path):
    first = lines("{t:%FT%TZ},{y},{x},7", "time,lat,lon,limit\n" + units, FIXES[:50])
    second = lines("{t:%FT%TZ},{x},{y},7,3", "time,lon,lat,limit,load\n" + units, FIXES[50:])
    source = open_fixes(saved(tmp_path, first + second + "broken\n"))
    fixes = source.whole()
    assert_same_track(fixes)
    assert fixes[:, 4].to_list() == [7] * len(FIXES)
    assert source.summary()[0]["skipped"]["with too few cells"]["lines"] == [(first + second).count("\n") + 1]


def test_car_scanner_logs_are_dated_by_their_name(tmp_path):
    readings = '"{s}";"Engine RPM";"900";"rpm";"{y}";"{x}";\n"{s}";"Load";"5";"%";"{y}";"{x}";'
    text = lines(readings, '"SECONDS";"PID";"VALUE";"UNITS";"LATITUDE";"LONGTITUDE";\n')
    fixes = waystop.read(saved(tmp_path, text, "2024-06-23 23-49-58.csv"), timezone="UTC")
    assert_same_track(fixes.filter(engine_rpm=900))
    assert fixes["vehicle"].n_unique() == 1


def test_samsara_engine_states_give_the_ignition(tmp_path):
    gps = [{"time": t.isoformat(), "latitude": y, "longitude": x} for _, t, y, x in FIXES.rows()]
    states = [{"time": gps[at]["time"], "value": value} for at, value in ((0, "On"), (50, "Idle"), (90, "Off"))]
    text = json.dumps({"data": [{"id": "28", "name": "Truck", "gps": gps, "engineStates": states}]})
    assert waystop.read(saved(tmp_path, text)).drop_nulls("lat")["ignition"].to_list() == [True] * 90 + [False] * 31


@pytest.mark.parametrize(("written", "filled"), [({10: "1", 90: "0"}, 111), ({10: "1", 11: "1", 90: "1"}, 3)])
def test_a_sparse_state_is_held_only_if_written_on_change(written, filled):
    table = FIXES.with_columns(Ignition=pl.Series([written.get(at) for at in range(len(FIXES))]))
    assert waystop.read(table)["ignition"].count() == filled


def test_signals_that_are_silent_at_first_are_judged_by_later_rows():
    late = pl.row_index().cast(pl.Int32) - 20_500
    table = Track().stand(350).fixes(1)
    table = table.with_columns(
        Steering=late.clip(0),
        Load=pl.when(late > 0).then(pl.lit("2.5")),
        Ignition=pl.row_index().replace_strict({20_600: "on", 20_700: "off"}, default=None),
    )
    fixes = waystop.read(table)
    assert fixes["steering_deg"].max() == 500
    assert fixes["ignition"].sum() == 100
    assert fixes["load"].max() == 2.5


def test_geojson_and_geoparquet_name_their_system_and_geometry(tmp_path):
    from pyproj import Transformer

    xs, ys = Transformer.from_crs(4326, 3857).transform(FIXES["lat"].to_list(), FIXES["lon"].to_list())
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [x, y]}, "properties": {"time": t.isoformat()}}
        for t, x, y in zip(FIXES["time"], xs, ys, strict=True)
    ]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    text = json.dumps({"type": "FeatureCollection", "crs": crs, "features": features})
    assert_same_track(waystop.read(saved(tmp_path, text)))
    geo = json.dumps({"primary_column": "point"})
    FIXES.select("time", point=pl.struct(x="lon", y="lat")).write_parquet(tmp_path / "b", metadata={"geo": geo})
    assert_same_track(waystop.read(tmp_path / "b"))


def test_kmz_tracks_are_read(tmp_path):
    points = lines("<when>{t:%FT%TZ}</when><coord>{x} {y} 0</coord>")
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", f"<kml><Placemark><Track>{points}</Track></Placemark></kml>")
        archive.writestr("icon.png", "")
    assert_same_track(waystop.read(tmp_path / "a.kmz"))


@pytest.mark.parametrize("frame", ["(1719186600.0) can0 003#3405\n", " (1719186600.0)  can0  003   [2]  34 05\n"])
def test_candump_is_read_in_both_layouts_and_when_cut_short(frame, tmp_path):
    pytest.importorskip("cantools")
    signals = "".join(f' SG_ {name} : {at}|8@1+ (1,0) [0|0] "" X\n' for name, at in (("Latitude", 0), ("Longitude", 8)))
    dbc = saved(tmp_path, f'VERSION ""\nBU_:\nBO_ 3 position: 2 X\n{signals}', "a.dbc")
    assert waystop.read(saved(tmp_path, frame + frame[:8]), dbc=dbc)["lat", "lon"].rows() == [(52, 5)]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_decoded_mf4_needs_no_dbc_and_fails_quietly_when_cut(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    file = asammdf.MDF()
    file.header.start_time = FIXES["time"][0]
    file.append([asammdf.Signal(FIXES[name].to_numpy(), range(0, 1210, 10), name=name) for name in ("lat", "lon")])
    path = file.save(tmp_path / "a.mf4")
    assert_same_track(waystop.read(path))
    path.write_bytes(path.read_bytes()[:2500])
    with pytest.raises(InputError, match="cut short"):
        waystop.read(path)


@pytest.mark.parametrize(
    "text",
    [
        "Company,Location,Lat,Lng\nAcme,1 High St,52.5,13.4\n",
        'Client Name,Coordinates\nAcme,"52.5, 13.4"\n',
        "<kml><Placemark><name>Acme</name><Point><coordinates>13.4,52.5,0</coordinates></Point></Placemark></kml>",
        '<gpx><wpt lat="52.5" lon="13.4"><name>Acme</name></wpt></gpx>',
    ],
)
def test_customer_lists_are_sites(text, tmp_path):
    assert waystop.read_sites(saved(tmp_path, text))["name", "lat", "lon"].rows() == [("Acme", 52.5, 13.4)]


def test_kml_areas_are_sites(tmp_path):
    area = "<Polygon><coordinates>1,5,0 3,5,0 3,6,0 1,6,0 1,5,0</coordinates></Polygon>"
    sites = waystop.read_sites(saved(tmp_path, f"<kml><Placemark><name>Yard</name>{area}</Placemark></kml>"))
    assert shapely.from_wkb(sites["polygon"][0]).bounds == (1, 5, 3, 6)


def test_sites_with_addresses_alone_are_refused(tmp_path):
    with pytest.raises(InputError, match="addresses are not looked up"):
        waystop.read_sites(saved(tmp_path, "Customer,Address\nAcme,1 High St\n"))


def test_diaries_of_several_are_never_taken_for_one(tmp_path):
    rows = "".join(f"{who},2024-06-23 0{who}:00,2024-06-23 1{who}:00,work\n" for who in range(9))
    diary = waystop.read_diary(saved(tmp_path, f"Respondent ID,start,end,activity\n{rows}"))
    assert diary["vehicle"].n_unique() == 9
    with pytest.raises(InputError, match="overlap as those of several"):
        waystop.read_diary(saved(tmp_path, f"Q1,start,end,activity\n{rows}"))


@pytest.mark.parametrize("other", ["Colour", "Vehicle"])
def test_vehicles_close_together_are_not_taken_for_one(other, tmp_path):
    second = FIXES.with_columns(pl.col("lat") + 0.001)
    text = lines("red,1,{t:%FT%TZ},{y},{x}", f"{other},Wagen,time,lat,lon\n") + lines(
        "red,2,{t:%FT%TZ},{y},{x}", "", second
    )
    with pytest.raises(InputError, match="--column vehicle=Wagen"):
        waystop.read(saved(tmp_path, text))


def test_columns_that_start_with_utc_are_utc_whatever_the_zone(tmp_path):
    text = lines("2024/06/24,01:50:00,{t:%Y/%m/%d,%T},{y},{x}", "LOCAL DATE,LOCAL TIME,UTC DATE,UTC TIME,lat,lon\n")
    assert_same_track(waystop.read(saved(tmp_path, text), timezone="Europe/Berlin"))


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    with pytest.raises(InputError, match="rounded"):
        waystop.read(saved(tmp_path, lines("1.71919E+12,{y},{x}", "time,lat,lon\n")))


def test_postgis_points_are_read():
    assert_same_track(
        waystop.read(
            FIXES.select("time", geom=pl.Series(shapely.to_wkb(shapely.points(FIXES["lon", "lat"]), hex=True).tolist()))
        )
    )
