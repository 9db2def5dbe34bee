from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import waystop
from waystop.core import schema
from waystop.core.activities import AVPE_INCIDENTAL, AVPE_PURPOSEFUL, TRUCK_PURPOSEFUL
from waystop.core.sphere import distance_between

SECOND = timedelta(seconds=1)


@pytest.fixture(scope="module")
def fleet():
    return waystop.simulate(9, 7, interval=2 * SECOND, seed=1)


@pytest.fixture(scope="module")
def labelled(fleet):
    rows = fleet.fixes.join_asof(fleet.labels, left_on="time", right_on="start", by="vehicle", check_sortedness=False)
    inside = pl.col("time") <= pl.col("end")
    return rows.with_columns(activity=pl.when(inside).then("activity").otherwise(pl.lit("driving")))


def test_a_seed_repeats_exactly_and_another_gives_another_town():
    first, again, other = (waystop.simulate(2, 1, seed=seed) for seed in (0, 0, 1))
    assert_frame_equal(first.fixes, again.fixes)
    assert set(first.sites["lat"]).isdisjoint(other.sites["lat"])


def test_the_truth_depends_on_neither_the_interval_nor_the_size_of_the_fleet():
    small, large = waystop.simulate(1, 2, interval=60 * SECOND), waystop.simulate(3, 2, interval=5 * SECOND)
    assert_frame_equal(small.labels, large.labels.filter(vehicle="truck-001"))


def test_both_papers_activities_occur(fleet):
    assert {*fleet.labels["activity"], "driving"} == {*AVPE_PURPOSEFUL, *AVPE_INCIDENTAL, *TRUCK_PURPOSEFUL}


def test_known_signals_have_their_names_and_types(fleet):
    assert (schema.FIXES | schema.KNOWN_SIGNALS).items() <= fleet.fixes.schema.items()


@pytest.mark.parametrize("seed", range(8))
def test_labels_never_overlap_and_the_diary_covers_every_second_once(seed):
    fleet = waystop.simulate(6, 1 + seed, interval=(1 + 120 * seed) * SECOND, seed=seed)
    pause_s = schema.seconds(pl.col("end").shift().over("vehicle"), "start")
    assert fleet.labels.select(pause_s.min()).item() >= 0
    assert fleet.diary.select(pause_s.abs().max()).item() == 0
    assert fleet.diary.null_count().sum_horizontal().item() == fleet.fixes["lat"].is_nan().sum() == 0
    assert_frame_equal(
        fleet.diary.group_by("vehicle")
        .agg(pl.col("start").min(), pl.col("end").max())
        .cast({pl.Datetime: schema.TIME}),
        fleet.fixes.group_by("vehicle").agg(start=pl.col("time").min(), end=pl.col("time").max()),
        check_row_order=False,
    )


def test_positions_agree_with_the_speed_signal(fleet):
    step_m = distance_between(pl.col("lat").shift(), pl.col("lon").shift(), pl.col("lat"), pl.col("lon"))
    steps = fleet.fixes.select(gps=step_m / 2, bus=pl.col("speed_mps").rolling_mean(2)).filter(pl.col("bus") > 5)
    assert (steps["gps"] / steps["bus"]).median() == pytest.approx(1, abs=0.03)


def test_vehicles_accelerate_and_brake_as_real_ones_can(fleet):
    change = fleet.fixes.select((pl.col("speed_mps").diff() / pl.col("time").diff().dt.total_seconds()).over("vehicle"))
    assert 1 < change.to_series().abs().max() < 4


def test_vehicles_stand_still_at_deliveries(labelled):
    assert labelled.filter(activity="delivery")["speed_mps"].quantile(0.99) == 0


@pytest.mark.parametrize(
    "sign",
    [pl.col("engine_rpm") == 0, pl.col("park_brake"), pl.col("gear") == "P", ~pl.col("seatbelt_driver")],
    ids=str,
)
def test_signs_of_a_stop_are_informative_but_imperfect(labelled, sign):
    share = dict(labelled.group_by("activity").agg(sign.mean().alias("share")).rows())
    assert 0.005 < share["traffic"] < share["delivery"] < 0.995


def test_position_errors_are_correlated_in_time(labelled):
    lat = labelled.filter(activity="rest").select((pl.col("lat") - pl.col("lat").median()).over("start"))["lat"]
    error = np.clip(lat.to_numpy(), -2e-4, 2e-4)
    assert np.corrcoef(error[1:], error[:-1])[0, 1] > 0.8


def test_some_loggers_are_silent_all_night_and_others_never(fleet):
    longest = fleet.fixes.group_by("vehicle").agg(pl.col("time").diff().max())["time"]
    assert longest.min() < timedelta(minutes=20) < timedelta(hours=8) < longest.max()


def test_kinds_of_day_differ_in_when_work_starts(fleet):
    trips = fleet.diary.filter(activity="travel")
    hour = dict(trips.group_by("day_kind").agg(pl.col("start").dt.hour().median()).rows())
    assert hour["early_round"] + 6 < hour["late_round"]


@pytest.mark.parametrize(
    "options", [{"vehicles": 0}, {"days": 0}, {"interval": 0 * SECOND}, {"classes": ["tram"]}, {"vehicles": 10**7}]
)
def test_impossible_requests_are_refused(options):
    with pytest.raises(waystop.WaystopError):
        waystop.simulate(**options)


def test_the_command_writes_fixes_and_truth(command, tmp_path):
    command("simulate", "-o", "fleet", "--vehicles", 2, "--days", 1, "--classes", "car", "--interval", 30)
    folder = tmp_path / "fleet"
    assert {path.name for path in folder.iterdir()} == {"fixes.parquet", "labels.csv", "diary.csv", "sites.csv"}
    assert pl.read_csv(folder / "labels.csv").row(0)[:2] == ("car-001", "2024-06-03T00:00:00+02:00")
