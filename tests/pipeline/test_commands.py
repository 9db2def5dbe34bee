import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from tracks import Track

import waystop

FIRST_COLUMNS = {
    "stops": "vehicle,start,end,duration_s,lat,lon,activity,confidence,place,evidence",
    "trips": "vehicle,start,end,duration_s,distance_m,from_place,to_place,traffic_s",
    "places": "place,name,kind,lat,lon,stops,vehicles,median_duration_s",
    "diary": "vehicle,start,end,activity",
}


@pytest.fixture
def track(tmp_path):
    Track().stand(20).drive(10).stand(20).fixes().write_csv(tmp_path / "track.csv")
    return tmp_path / "track.csv"


def test_the_demo_writes_every_file(command, tmp_path):
    assert command("demo").stdout == ""
    folder = tmp_path / "waystop-demo"
    record = json.loads((folder / "run.json").read_text())
    assert {path.name for path in folder.iterdir()} == {*record["files"], "run.json"}
    assert {"halts.csv", "codes.csv", "report.html"} < set(record["files"])
    for name, columns in FIRST_COLUMNS.items():
        assert (folder / f"{name}.csv").read_text().startswith(columns)


def test_stops_go_to_standard_output_in_local_time(command, track):
    stops = pl.read_csv(io.StringIO(command("stops", track).stdout))
    assert stops["start"].str.slice(0, 15).to_list() == ["2024-06-03T10:0", "2024-06-03T10:3"]
    assert stops["end"].str.ends_with("+02:00").all()


def test_too_few_days_for_patterns_is_said_and_no_failure(command, track, tmp_path):
    assert "No patterns" in command("run", track, "-o", "out").stderr
    assert "No patterns" in json.loads((tmp_path / "out" / "run.json").read_text())["notes"][0]


def test_bad_input_ends_with_status_2_and_keeps_earlier_results(command, track, tmp_path):
    waystop.run(track, output=tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    track.write_text("")
    assert "track.csv" in command("run", track, "-o", "out", status=2).stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_another_format_replaces_the_earlier_tables_but_not_the_users_files(track, tmp_path):
    result = waystop.run(track, output=tmp_path)
    result.write(tmp_path, "parquet")
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["track.csv", "unnamed_sites.csv"]


def test_results_never_replace_an_input(track, tmp_path):
    (tmp_path / "places.csv").write_text("name,lat,lon\nDepot,52.5,13.4\n")
    with pytest.raises(waystop.WaystopError, match="is an input"):
        waystop.run(track, sites=tmp_path / "places.csv", output=tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "stops fleet -o fleet/reconstruction.csv",
        "stops fleet/*.csv -o fleet/reconstruction.csv",
        "train fleet --label-from door -o fleet/reconstruction.csv",
        "patterns fleet -o fleet",
        "patterns track.csv --test fleet/reconstruction.csv -o fleet",
        "synthesize fleet/reconstruction.csv -n 1 -o fleet/reconstruction.csv",
    ],
)
def test_no_command_replaces_an_input_however_it_was_named(command, track, tmp_path, line):
    (tmp_path / "fleet").mkdir()
    (kept := tmp_path / "fleet" / "reconstruction.csv").write_bytes(track.read_bytes())
    assert "is an input" in command(*line.split(), status=2).stderr
    assert kept.read_bytes() == track.read_bytes()


def test_training_refuses_a_bad_output_before_it_reads(command, track):
    assert (
        "where a folder is needed"
        in command("train", "no.csv", "--label-from", "door", "-o", track / "m", status=2).stderr
    )


def test_help_loads_no_heavy_library():
    code = "import sys, waystop.cli; print({'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A function typed at the prompt has no file, so Numba finds no place to cache it, as in a read-only install.
    code = "from waystop.core.jit import kernel; print(kernel(lambda x: x + 1)(1))"
    (tmp_path / "file").touch()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")}
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=environment).strip() == "2"
