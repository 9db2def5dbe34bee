from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.core.errors import InputError, UsageError
from waystop.reading import table
from waystop.reading.fixes import open_fixes
from waystop.reading.formats import streams

NIGHT = datetime(2024, 10, 26, 23, 30, tzinfo=UTC)


def save(frame, path, zone=None, format="%F %T"):
    if zone:
        frame = frame.with_columns(pl.col("time").dt.convert_time_zone(zone).dt.to_string(format))
    path.parent.mkdir(exist_ok=True)
    frame.write_csv(path)
    return path


@pytest.fixture(params=[False, True], ids=["whole", "in pieces"])
def any_chunks(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(streams, "BLOCK_BYTES", 3000)
        monkeypatch.setattr(table, "CHUNK_ROWS", 100)


@pytest.mark.parametrize("newest_first", [False, True])
def test_row_order_tells_the_repeated_hour(newest_first, tmp_path, any_chunks):
    tracks = [Track("long", NIGHT).drive(200), Track("early", NIGHT).drive(60)]
    fixes = pl.concat(track.fixes(60) for track in tracks).sort("time", "vehicle", descending=newest_first)
    assert_frame_equal(waystop.read(save(fixes, tmp_path / "a.csv", "Europe/Berlin"), timezone="europe/berlin"), fixes)


def test_a_repeated_hour_without_order_is_refused(tmp_path):
    fixes = Track(start=NIGHT).drive(200).fixes(60).sample(fraction=1, shuffle=True, seed=0)
    with pytest.raises(InputError, match="happened twice"):
        waystop.read(save(fixes, tmp_path / "a.csv", "Europe/Berlin"), timezone="Europe/Berlin")


def test_times_without_a_zone_get_both_remedies(tmp_path):
    with pytest.raises(InputError, match=r"--timezone UTC\s+--timezone Europe/Berlin"):
        waystop.read(save(Track().drive(5).fixes(), tmp_path / "a.csv", "UTC"))


@pytest.mark.parametrize(("format", "order"), [("%d/%m/%Y %T", "day-first"), ("%-m/%-d/%y %r", "month-first")])
def test_date_order_is_asked_for_unless_any_row_tells(format, order, tmp_path):
    early = (
        Track().stand(21_000).fixes(60).with_columns(time=pl.col("time").min() + pl.duration(seconds=pl.row_index()))
    )
    with pytest.raises(InputError, match="--dates day-first or --dates month-first"):
        waystop.read(save(early, tmp_path / "a.csv", "UTC", format), timezone="UTC")
    assert_frame_equal(waystop.read(tmp_path / "a.csv", timezone="UTC", dates=order), early)
    both = pl.concat([early, Track(start=datetime(2024, 6, 23, tzinfo=UTC)).stand(1).fixes()])
    assert_frame_equal(waystop.read(save(both, tmp_path / "a.csv", "UTC", format), timezone="UTC"), both)


@pytest.mark.parametrize("interval_s", [1, 60])
@pytest.mark.parametrize(("per_mps", "per_m"), [(1, 1), (3.6, 1e-3), (2.23694, 1 / 1609.344), (1.94384, 1)])
def test_units_are_settled_against_distance(per_mps, per_m, interval_s):
    fixes = Track().drive(20, 12, speed_=12.0).fixes(interval_s)
    metres = pl.row_index() * 12.0 * interval_s
    read = waystop.read(fixes.select(pl.exclude("speed_"), Speed=pl.col("speed_") * per_mps, odo=metres * per_m))
    assert read["speed_mps"].mean() == pytest.approx(12, rel=1e-4)
    assert read["odometer_m"].max() == pytest.approx(14_400)


def test_a_speed_whose_unit_nothing_shows_is_used_only_if_declared():
    fixes = Track().stand(10).fixes().with_columns(speed=3.6)
    assert "speed_mps" not in waystop.read(fixes)
    assert waystop.read(fixes, columns={"speed_kmh": "speed"})["speed_mps"][0] == pytest.approx(1)


def test_a_header_that_lies_about_its_unit_is_refused():
    with pytest.raises(InputError, match="speed_kmh=speed_ms"):
        waystop.read(Track().drive(10).fixes().with_columns(speed_ms=43.2))


def test_traccar_times_are_those_of_the_fix(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,deviceId,serverTime,deviceTime,fixTime,valid,latitude,longitude,speed,Ignition,Shift State\n"
        "1,007,2024-06-03 10:09:00,2024-06-03 10:08:00,2024-06-03 10:00:00,1,52.5,13.4,10,ON,park\n"
    )
    time = datetime(2024, 6, 3, 8, tzinfo=UTC)
    row = waystop.read(tmp_path / "a.csv", timezone="Europe/Berlin").drop("id").row(0)
    assert row == ("007", time, 52.5, 13.4, True, pytest.approx(5.144, abs=1e-3), True, "P")


def test_a_long_table_is_held_forward_beside_the_fixes(tmp_path, any_chunks):
    fixes = pl.concat(Track(name).stand(30).fixes() for name in "ab")
    save(fixes.rename({"vehicle": "device__id", "time": "date_time"}), tmp_path / "log.csv")
    (tmp_path / "status.csv").write_text(
        "device__id,date_time,diagnostic__id,data\n"
        "a,2024-06-03T08:40:00Z,DiagnosticIgnitionId,0\na,2024-06-03T08:00:15Z,DiagnosticIgnitionId,1\n"
    )
    read = waystop.read(tmp_path)
    assert_frame_equal(read.head(-1).drop("ignition"), fixes)
    assert read["ignition"].to_list() == [None] * 2 + [True] * 179 + [None] * 181 + [False]


def test_ignition_events_hold_in_order_of_time(tmp_path, any_chunks):
    events = pl.Series([None, " Ignition On", "Plow Up", "Ignition Off", None])
    fixes = Track().stand(4).fixes(60).with_columns(event=events).reverse()
    assert waystop.read(save(fixes, tmp_path / "a.csv"))["ignition"].to_list() == [False, False, True, True, None]


def test_broken_rows_are_skipped_and_located(tmp_path, any_chunks):
    rows = Track().drive(30).fixes().write_csv().splitlines()
    rows[9] += ",1"
    rows[99] = rows[99].replace("2024", "never")
    rows[119] = '"' + rows[119].rpartition(",")[0]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    source = open_fixes(tmp_path / "a.csv")
    assert sum(map(len, source.chunks())) == 178
    assert sorted(entry["lines"] for entry in source.summary()[0]["skipped"].values()) == [[10], [100], [120]]


def test_vehicles_under_an_unknown_name_are_not_taken_for_one():
    fixes = pl.concat([Track("a").drive(10).fixes(), Track("b", lat=53).drive(10).fixes()]).rename({"vehicle": "auto"})
    with pytest.raises(InputError, match="--column vehicle=auto"):
        waystop.read(fixes)


def test_files_of_one_name_in_two_folders_are_two_vehicles(tmp_path):
    for folder in "ab":
        save(Track().stand(1).fixes().drop("vehicle"), tmp_path / folder / "day.csv")
    assert set(waystop.read(tmp_path)["vehicle"]) == {"a/day.csv", "b/day.csv"}


def test_partition_folders_name_vehicles(tmp_path):
    fixes = pl.concat(Track(name).stand(1).fixes() for name in ("007", "a b"))
    fixes.to_pandas().to_parquet(tmp_path / "set", partition_cols=["vehicle"])
    assert_frame_equal(waystop.read(tmp_path / "set"), fixes)


def test_a_folder_may_hold_other_tables_but_no_broken_telemetry(tmp_path, caplog):
    fixes = Track().stand(1).fixes()
    save(fixes, tmp_path / "fixes.csv")
    (tmp_path / "sites.csv").write_text("name,lat,lon\nDepot,52.5,13.4\n")
    (tmp_path / "labels.csv").write_text("vehicle,start,end,activity\n")
    assert_frame_equal(waystop.read(tmp_path), fixes)
    assert "sites.csv" in caplog.text and "labels.csv" in caplog.text
    save(fixes.drop("lon"), tmp_path / "more.csv")
    with pytest.raises(InputError, match=r"more\.csv: no column gives the longitude"):
        waystop.read(tmp_path)


@pytest.mark.parametrize("option", [{"timezone": "Mars"}, {"dates": "x"}, {"crs": "x"}, {"columns": {"colour": "a"}}])
def test_unknown_option_values_are_refused(option):
    with pytest.raises(UsageError):
        waystop.read(Track().stand(1).fixes().rename({"lat": "latitude"}), **option)


def test_inspect_shows_roles_gaps_and_dropped_rows(command, tmp_path):
    fixes = Track().drive(5).stand(20, silent=True).drive(5).fixes().with_columns(speed_kmh=43.2)
    path = save(pl.concat([fixes, fixes.head(2)]), tmp_path / "a.csv")
    found = waystop.inspect(path)
    assert found.vehicles.select("fixes", "interval_s", "gaps").row(0) == (len(fixes), 10, 1)
    assert sum(found.dropped.values()) == 2
    assert "speed_kmh  [km/h]" in command("inspect", path).stdout


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("1", "0"), ("1.0", "0.0"), ("Open", "Closed")])
def test_any_door_is_an_open_door_however_it_is_spelt(yes, no, tmp_path):
    doors = [(yes, no, no), (no, yes, no), (no, no, yes)]
    rows = [f"2024-06-03T08:00:0{second}Z,52.5,13.4,{','.join(row)}" for second, row in enumerate(doors)]
    (tmp_path / "a.csv").write_text("\n".join(["time,lat,lon,DriverDoor,Rear door,Indoor", *rows]))
    assert waystop.read(tmp_path / "a.csv")["door_open"].to_list() == [True, True, False]


def test_a_no_break_space_makes_no_new_vehicle_and_a_total_spoils_no_door(tmp_path):
    rows = [f"van{chr(160) if n == 3 else ' '}2,2024-06-03T08:00:{n:02}Z,52.5,13.4,{n % 2}" for n in range(20)]
    (tmp_path / "a.csv").write_text("\n".join(["vehicle,time,lat,lon,rear_door", *rows, "Total,,,,10"]), "utf-8")
    fixes = waystop.read(tmp_path / "a.csv")
    assert fixes["vehicle"].unique().to_list() == ["van 2"]
    assert fixes["door_open"].sum() == 10
