"""The tables agree with one another on random fleets with random corrections."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from findings import Log, findings, labels
from polars.testing import assert_frame_equal

from waystop.core.schema import seconds
from waystop.core.zones import wall_clock
from waystop.diaries import ledger
from waystop.diaries.account import build_account, build_stops

pytestmark = pytest.mark.parametrize("seed", range(8))
MOVING = pl.col("activity").is_in(["travel", "gap"])


def random_log(rng, name):
    log = Log(name, zone=str(rng.choice(["Europe/Berlin", "America/Denver"])))
    for step in rng.choice(["drive", "gap", "stop", "wait"], rng.integers(1, 60)):
        getattr(log, step)(rng.choice([0, 1, 1, 20, 20, 500]) * rng.uniform(0.1, 2), 500 * rng.integers(6))
    return log.drive(1, engine=True)


@cache
def case(seed):
    rng = np.random.default_rng(seed)
    fleet = findings(*(random_log(rng, name) for name in ("u", "v1", "w")))
    edges = np.cumsum(rng.choice([0, 0.5, 10, 100], 40)) - 20
    rows = zip(edges[::2], edges[1::2], rng.choice(["fuel", "traffic", "driving", "gap"], 20).tolist(), strict=True)
    corrections = labels(*rows)
    return fleet, corrections, build_account(fleet, labels=corrections)


def test_every_second_is_in_one_episode_of_one_local_day(seed):
    fleet, _, account = case(seed)
    diary = account.diary.with_columns(pl.col("start", "end").dt.convert_time_zone("UTC"))
    assert diary.select(((pl.col("start") == pl.col("end").shift()).over("vehicle") & (seconds() > 0)).all()).item()
    logs = diary.group_by("vehicle", maintain_order=True).agg(pl.col("start").first(), pl.col("end").last())
    assert_frame_equal(logs, fleet.vehicles.select(logs.columns))
    diary = diary.with_columns(last=pl.col("end") - pl.duration(seconds=1))
    assert wall_clock(diary, "start").dt.date().to_list() == wall_clock(diary, "last").dt.date().to_list()


def test_daily_totals_agree_with_the_diary(seed):
    _, _, account = case(seed)
    totals = account.diary.group_by(
        "vehicle", date=wall_clock(account.diary, "start").dt.date(), maintain_order=True
    ).agg(
        travel_s=seconds().filter(pl.col("activity") == "travel").sum(),
        unknown_s=seconds().filter(pl.col("activity") == "gap").sum(),
        stopped_s=seconds().filter(~MOVING).sum(),
        off_shift_s=seconds().filter(pl.col("activity") == "off_shift").sum(),
    )
    days = account.days.with_columns(travel_s=pl.col("driving_s") + pl.col("traffic_s"))
    assert_frame_equal(totals, days.select(totals.columns), check_dtypes=False, check_exact=True)
    assert days["driving_s"].min() >= 0


def test_stops_halts_and_diary_agree(seed):
    fleet, corrections, account = case(seed)
    assert_frame_equal(account.stops, build_stops(fleet, labels=corrections))
    assert_frame_equal(account.stops, account.halts.filter("purposeful").select(account.stops.columns))
    in_stops, in_diary = (
        table.filter(~MOVING, seconds() > 0).group_by("vehicle", "activity", "place").agg(seconds().sum())
        for table in (account.stops, account.diary)
    )
    assert_frame_equal(in_stops, in_diary, check_row_order=False)
    assert account.days["stops"].sum() == len(account.stops)


def test_trips_agree_with_the_days(seed):
    _, _, account = case(seed)
    trips = account.trips.select("duration_s", "distance_m", "traffic_s", "gap_s").sum().row(0)
    away_s = pl.sum_horizontal("driving_s", "traffic_s", "unknown_s").alias("away_s")
    assert trips == pytest.approx(account.days.select(away_s, "distance_m", "traffic_s", "unknown_s").sum().row(0))


def test_halts_given_back_as_labels_change_nothing(seed):
    fleet, _, _ = case(seed)
    account = build_account(fleet)
    assert_frame_equal(account.diary.drop("place"), build_account(fleet, labels=account.halts).diary.drop("place"))


def test_results_do_not_depend_on_batches(seed, monkeypatch):
    fleet, corrections, whole = case(seed)
    monkeypatch.setattr(ledger, "BATCH_HALTS", 3)
    for name, table in vars(build_account(fleet, labels=corrections)).items():
        assert_frame_equal(table, getattr(whole, name), check_exact=True)
