import polars as pl
import pytest
from tracks import Track

import waystop


def across(minutes, metres, before=None, after=None):
    """The diary's word for the middle of a silence."""
    track = (
        Track().drive(10, **before or {}).drive(minutes, metres / minutes / 60, silent=True).drive(10, **after or {})
    )
    middle = pl.lit(track.start).dt.convert_time_zone("Europe/Berlin") + pl.duration(minutes=10 + minutes // 2)
    (activity,) = waystop.run(track.fixes()).diary.filter(pl.col("start") <= middle, pl.col("end") > middle)["activity"]
    return activity if activity in ("travel", "gap") else "stop"


@pytest.mark.parametrize(
    ("minutes", "metres", "verdict"),
    [(120, 0, "stop"), (120, 500, "stop"), (10, 7000, "travel"), (120, 20_000, "gap"), (10, 700, "gap")],
)
def test_distance_alone_judges_a_silence(minutes, metres, verdict):
    assert across(minutes, metres) == verdict


def test_an_ignition_switched_off_explains_a_short_move():
    assert across(10, 500, before={"ignition": False}, after={"ignition": True}) == "stop"


def test_an_odometer_shows_an_unseen_round_trip():
    assert across(120, 0, before={"odometer_m": 1000.0}, after={"odometer_m": 31_000.0}) == "gap"
    assert across(20, 0, before={"odometer_m": 1000.0}, after={"odometer_m": 16_000.0}) == "travel"


def test_a_ferry_is_not_driving():
    assert across(20, 10_000, before={"odometer_m": 1000.0}, after={"odometer_m": 1000.0}) == "gap"


def test_evidence_says_how_a_stop_is_known():
    track = Track().stand(20, ignition=True).drive(10, ignition=True).stand(60, silent=True).drive(10, ignition=True)
    stops = waystop.find_stops(track.stand(5, ignition=False).fixes())
    assert stops.select("evidence", "truncated").rows() == [("observed", True), ("gap", False), ("signal", True)]


def test_drift_while_standing_adds_no_distance():
    trips = waystop.run(Track().stand(120).drive(5).wait(0.7).drive(5).stand(120).fixes(noise_m=8)).trips
    assert trips["distance_m"].to_list() == [pytest.approx(7200, rel=0.015)]


def test_a_flapping_ignition_is_debounced():
    track = Track().drive(5, ignition=True)
    for state in (True, False):
        for _ in range(10):
            track.stand(55 / 60, ignition=state).stand(5 / 60, ignition=not state)
    assert waystop.run(track.fixes(1)).days["idling_s"].to_list() == [pytest.approx(600, abs=10)]


def test_stops_cover_the_time_that_snowploughs_were_switched_off(data):
    folder = data / "stops" / "syracuse"
    assert waystop.evaluate(folder / "fixes.parquet", folder / "truth.csv", signals=[]).scores["time_covered"] >= 0.98
