"""The paths for fleets that outgrow memory, with the limits lowered so that a small fleet takes them."""

import re
import subprocess
import sys
import threading
import time
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import waystop
from waystop.activities.boosted import model as boosted
from waystop.cleaning import order
from waystop.core import spill
from waystop.pipeline import execution, parts
from waystop.pipeline.folder import TABLES


@pytest.fixture(scope="module")
def fixes():
    dense = waystop.simulate(6, 3, seed=3).fixes
    sparse = waystop.simulate(6, 3, interval=timedelta(seconds=60), seed=3).fixes
    return pl.concat([dense, sparse.with_columns(vehicle="slow " + pl.col("vehicle"))])


@pytest.fixture(scope="module")
def expected(fixes):
    return waystop.run(fixes)


@pytest.fixture
def files(fixes, tmp_path, monkeypatch):
    """A file for each half day, each with all vehicles, and too many for memory."""
    monkeypatch.setattr(execution, "MAX_BYTES_IN_MEMORY", 10_000)
    monkeypatch.setattr(parts, "DEALT_ROWS", 20_000)
    (tmp_path / "in").mkdir()
    for number, (_, half) in enumerate(fixes.sort("time").group_by(pl.col("time").dt.truncate("12h"))):
        half.write_parquet(tmp_path / "in" / f"{number}.parquet")
    return tmp_path / "in"


def assert_same(result, expected):
    for name in (*TABLES, "roads"):
        assert_frame_equal(getattr(result, name), getattr(expected, name), check_exact=True)
    assert result.record["rows"]["dropped"] == expected.record["rows"]["dropped"]


def stop_after(count, monkeypatch):
    done = []

    def survey_part(part, model, detector):
        if len(done) >= count:
            raise KeyboardInterrupt
        parts.survey_part(part, model, detector)
        done.append(part.name)

    monkeypatch.setattr(execution, "survey_part", survey_part)
    return done


def test_batches_and_threads_do_not_change_the_result(fixes, expected, monkeypatch):
    monkeypatch.setattr(order, "BATCH_FIXES", 1)
    monkeypatch.setattr(boosted, "BATCH_PIECES", 1)
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 5)
    assert_same(waystop.run(fixes.reverse()), expected)


def test_parts_on_disk_give_the_same_result_and_are_cleared_away(files, expected, tmp_path):
    assert_same(waystop.run(files, output=tmp_path / "out"), expected)
    assert not list((tmp_path / "out").glob(".*"))


def test_an_interrupted_run_resumes_without_redoing_parts(files, expected, tmp_path, monkeypatch):
    first = stop_after(4, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        waystop.run(files, output=tmp_path / "out")
    second = stop_after(99, monkeypatch)
    assert_same(waystop.run(files, output=tmp_path / "out"), expected)
    assert second
    assert not set(first) & set(second)


def test_other_settings_start_afresh(files, tmp_path, monkeypatch):
    first = stop_after(4, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        waystop.run(files, output=tmp_path / "out")
    second = stop_after(99, monkeypatch)
    waystop.run(files, output=tmp_path / "out", detector="staypoints")
    assert set(first) < set(second)


def test_a_full_disk_is_explained_and_harms_nothing(files, expected, tmp_path, monkeypatch):
    expected.write(tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full(table, file):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spill, "write_frame", full)
    with pytest.raises(waystop.WaystopError, match="No space left"):
        waystop.run(files, output=tmp_path / "out")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers."""
    dask, started = [sys.executable, "-m", "dask"], []

    def start(*arguments, until):
        line = [*dask, *arguments, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen(line, stderr=subprocess.PIPE, text=True, cwd=tmp_path))
        found = next(filter(None, (re.search(until, text) for text in started[-1].stderr)))
        threading.Thread(target=started[-1].stderr.read, daemon=True).start()
        return found[1]

    try:
        address = start("scheduler", "--port", "0", until=r"Scheduler at:\s+(\S+)")
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny", until=r"Registered to:\s+(\S+)")
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(files, expected, tmp_path, cluster):
    address, workers = cluster
    folder, left = tmp_path / "out" / execution.WORK_FOLDER, []

    def kill_one_midway():
        deadline = time.monotonic() + 120
        while not list(folder.glob("*.survey")) and time.monotonic() < deadline:
            time.sleep(0.002)
        workers[0].kill()
        left.extend(parts.Parts(folder).unfinished())

    killer = threading.Thread(target=kill_one_midway, daemon=True)
    killer.start()
    assert_same(waystop.run(files, output=tmp_path / "out", scheduler=address), expected)
    killer.join()
    assert left, "the worker was to die during the run"
