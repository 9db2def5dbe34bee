"""Situations that other tools get wrong, under default settings."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from tracks import Track

import waystop


def plain(track):
    return track.stand(20).drive(10).stand(20).drive(10).stand(20)


def logger_off(track):
    return track.stand(20).drive(10).stand(1).stand(480, silent=True).drive(10).stand(20)


def cold_start(track):
    return track.stand(20).drive(10).stand(480, silent=True).drive(0.5, silent=True).drive(10).stand(20)


def tunnel(track):
    return track.stand(20).drive(10).drive(10, silent=True).drive(10).stand(20)


def jam(track):
    track.stand(20).drive(10)
    for _ in range(15):
        track.wait(5 / 6).drive(1 / 6, speed=1.5)
    return track.drive(10).stand(20)


def no_stop(track):
    return track.drive(60)


def lights(track):
    return track.stand(20).drive(5).wait(0.5).drive(5).wait(0.75).drive(5).stand(20)


def assert_stops(found, expected, within_s):
    assert len(found) == len(expected), found
    for (start, end), (true_start, true_end) in zip(found.select("start", "end").rows(), expected, strict=True):
        assert max(abs(start - true_start), abs(end - true_end)) <= timedelta(seconds=within_s), found


@pytest.mark.parametrize("situation", [plain, logger_off, cold_start, tunnel, jam, no_stop, lights])
@pytest.mark.parametrize("interval_s", [1, 2, 5, 10, 15, 30, 60, 120, 300])
@pytest.mark.parametrize(("lat", "lon"), [(0.5, 30.0), (69.6, 18.9), (-16.8, 179.93)])
def test_stops_are_found_at_any_interval_and_latitude(situation, interval_s, lat, lon):
    track = situation(Track(lat=lat, lon=lon))
    stops = waystop.find_stops(track.fixes(interval_s, seed=round(abs(lat))))
    assert_stops(stops, track.stops, max(90, interval_s))


@pytest.mark.parametrize("interval_s", [1, 5, 10, 30, 60, 300, 900])
@pytest.mark.parametrize("seed", range(3))
def test_heavy_drift_does_not_split_a_stop(interval_s, seed):
    track = Track().drive(45).stand(120).drive(45)
    assert_stops(waystop.find_stops(track.fixes(interval_s, noise_m=12, seed=seed)), track.stops, max(90, interval_s))


@pytest.mark.parametrize("interval_s", [1, 10, 60, 300])
@pytest.mark.parametrize("minute", [0, 10, 25, 40])
def test_a_spike_changes_nothing(interval_s, minute):
    track = plain(Track())
    spiked = pl.col("time") == track.start + timedelta(minutes=minute)
    fixes = track.fixes(interval_s).with_columns(pl.col("lat") + spiked * (0.045 if interval_s < 100 else 0.45))
    assert_stops(waystop.find_stops(fixes), track.stops, max(90, interval_s))


@pytest.mark.parametrize("interval_s", [60, 120, 300, 900])
def test_boundaries_fall_between_sparse_fixes(interval_s):
    track = Track().drive(47.3).stand(61.4).drive(50)
    assert_stops(waystop.find_stops(track.fixes(interval_s)), track.stops, 10)


def test_the_shared_awkward_tracks_give_their_stops(data):
    expected = pl.read_csv(data / "awkward" / "expected.csv")
    files = [path for path in sorted((data / "awkward").glob("*.csv")) if path.name != "expected.csv"]
    assert len(files) == 22
    for path in files:
        stops = waystop.find_stops(path, timezone="Europe/Berlin" if "no_zone" in path.name else None)
        spans = [map(datetime.fromisoformat, row) for row in expected.filter(file=path.name).drop("file").rows()]
        true = [tuple(time.astimezone(UTC) for time in span) for span in spans]
        assert_stops(stops, true, 900 if path.stem == "sparse_night" else 90)
