import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest
from findings import Log, findings, labels
from polars.testing import assert_frame_equal

from waystop.core.errors import OutputError, UsageError
from waystop.diaries.account import build_account
from waystop.output import plain, workbook
from waystop.output.tables import FORMATS, WORKBOOK, write_table, write_tables
from waystop.reading.labels import read_labels

AWKWARD = ["007", "=1+1", "@SUM(A1)", "-3", "{=A1}", "<r><t>x</t></r>", "http://example.com", 'a,"b"\nc', "Müller"]


@pytest.fixture(scope="module")
def account():
    return build_account(findings(*(Log(name).drive(5).stop(10, 33).drive(5) for name in sorted(AWKWARD))))


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_times_have_each_rows_local_offset(tmp_path):
    times = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1, 1)]
    table = pl.DataFrame({"start": [*times, None], "timezone": ["Europe/Berlin"] * 2 + ["America/St_Johns"] * 2})
    write_table(table, tmp_path / "t.csv")
    written = [row[0] for row in rows_of(tmp_path / "t.csv")[1:]]
    assert written == ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00", "2024-10-26T23:00:00-02:30", ""]


def test_wall_clock_times_get_no_offset_and_positions_are_rounded(tmp_path):
    write_table(pl.DataFrame({"start": [datetime(2024, 1, 2, 3)], "lat": 1 / 3, "code": 1 / 128}), tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv")[1] == ["2024-01-02T03:00:00", "0.333333", "0.0078125"]


def test_no_text_in_a_csv_runs_as_a_formula(tmp_path):
    write_table(pl.DataFrame({"=name": AWKWARD, "^a.*$": AWKWARD}), tmp_path / "t.csv")
    cells = [cell for row in rows_of(tmp_path / "t.csv") for cell in row]
    assert len(cells) == 2 * len(AWKWARD) + 2
    assert not [cell for cell in cells if cell[0] in "=+-@"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_halts_are_read_back_unchanged(tmp_path, account, format):
    write_tables({"halts": account.halts}, tmp_path, format)
    read = read_labels(tmp_path / f"halts.{format}")
    written = account.halts.select(read.columns).cast({"activity": pl.String})
    written = written.with_columns(pl.col("start", "end").dt.convert_time_zone("UTC"))
    assert_frame_equal(read, written, check_row_order=False)


def test_a_workbook_keeps_text_as_text_and_has_local_dates(tmp_path, account):
    write_tables(vars(account), tmp_path, "xlsx")
    book = openpyxl.load_workbook(tmp_path / WORKBOOK)
    assert book.sheetnames == list(vars(account))
    names = book["stops"]["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in names] == [(n, "s", None) for n in sorted(AWKWARD)]
    assert [book["stops"][cell].value for cell in ("B2", "D2")] == [datetime(2024, 6, 3, 8, 5), 600]


def test_a_long_table_goes_on_in_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_PER_SHEET", 2)
    write_tables({"t": pl.DataFrame({"^n$": [1, 2, 3, float("nan"), 5]}, strict=False)}, tmp_path, "xlsx")
    sheets = {sheet.title: [cell.value for cell in sheet["A"]] for sheet in openpyxl.load_workbook(tmp_path / WORKBOOK)}
    assert sheets == {"t": ["^n$", 1, 2], "t (2)": ["^n$", 3], "t (3)": ["^n$", 5]}


def test_geojson_has_points_and_other_tables_lie_beside_it(tmp_path, account, monkeypatch):
    monkeypatch.setattr(plain, "ROWS_AT_ONCE", 4)
    write_tables({"stops": account.stops, "hotspots": account.hotspots, "trips": account.trips}, tmp_path, "geojson")
    features = json.loads((tmp_path / "stops.geojson").read_bytes())["features"]
    assert [feature["properties"]["vehicle"] for feature in features] == sorted(AWKWARD)
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [13.400488, 52.5]}
    assert json.loads((tmp_path / "hotspots.geojson").read_bytes()) == {"type": "FeatureCollection", "features": []}
    assert len(rows_of(tmp_path / "trips.csv")) == len(account.trips) + 1


def test_a_stop_with_no_position_has_no_geometry(tmp_path):
    write_table(build_account(findings(Log().drive(9)), labels=labels((2, 4, "fuel"))).stops, tmp_path / "s.geojson")
    assert json.loads((tmp_path / "s.geojson").read_bytes())["features"][0]["geometry"] is None


def test_a_name_that_gives_no_format_is_refused(tmp_path, account):
    with pytest.raises(UsageError, match=r"\.parquet"):
        write_table(account.stops, tmp_path / "stops.shp")


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_a_clear_error_and_harms_nothing(tmp_path, account, format):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"stops.{format}"
    path.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OutputError, match="Free some space"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
        try:
            write_table(account.stops, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_closed_pipe_ends_quietly():
    script = "import polars as pl, waystop.output.tables as t; t.write_table(pl.select(n=pl.int_range(10**6)), None)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"n\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
