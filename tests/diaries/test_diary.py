from datetime import UTC, date, datetime

import polars as pl
import pytest
from findings import Log, at, findings

from waystop.core import schema
from waystop.diaries.account import build_account

HOUR = 60


def account_of(*logs):
    return build_account(findings(*logs))


def test_traffic_is_part_of_travel_and_silence_is_a_gap():
    diary = account_of(Log().drive(5).wait(1).drive(5).stop(10).gap(30).drive(5)).diary
    assert diary.select("start", "end", "activity").rows() == [
        (at(0), at(11), "travel"),
        (at(11), at(21), "stop"),
        (at(21), at(51), "gap"),
        (at(51), at(56), "travel"),
    ]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", date(2024, 3, 31), 23),
        ("Europe/Berlin", date(2024, 10, 27), 25),
        ("America/Sao_Paulo", date(2018, 11, 4), 23),  # Midnight is skipped.
        ("America/Sao_Paulo", date(2019, 2, 16), 25),  # The hour before midnight is repeated.
        ("America/Havana", date(2024, 11, 3), 25),  # Midnight is repeated.
        ("Pacific/Apia", date(2011, 12, 31), 24),  # The day before is skipped.
        ("Australia/Lord_Howe", date(2024, 10, 6), 23.5),
    ],
)
def test_days_follow_clock_changes(zone, day, hours):
    account = account_of(Log(start=datetime(day.year, day.month, day.day - 2, tzinfo=UTC), zone=zone).stop(96 * HOUR))
    assert account.days.filter(date=day)["stopped_s"].to_list() == [hours * 3600]
    assert account.diary["start"].dt.date().to_list() == account.days["date"].to_list()
    assert account.days["stopped_s"].sum() == 96 * 3600


def test_each_vehicle_has_its_own_midnight():
    diary = account_of(Log("a").stop(20 * HOUR), Log("b", zone="Asia/Kathmandu").stop(20 * HOUR)).diary
    assert diary["end"].dt.to_string("%H:%M %Z").gather([0, 2]).to_list() == ["22:00 UTC", "18:15 UTC"]


@pytest.mark.parametrize("activity", ["stop", "parked"])
def test_a_night_away_is_off_shift_and_a_long_stay_by_day_is_not(activity):
    log = Log().stop(8 * HOUR, 0, activity=activity).drive(6 * HOUR).stop(8 * HOUR, 9000, activity=activity)
    assert account_of(log).stops["activity"].to_list() == [activity, "off_shift"]


def test_activities_of_a_trained_model_reach_the_diary():
    log = Log().stop(5 * HOUR).drive(5).stop(2, activity="drop_off").drive(5).stop(20).drive(5).stop(5 * HOUR)
    assert account_of(log).diary["activity"].to_list()[::2] == ["off_shift", "drop_off", "base", "off_shift"]


def test_trips_include_the_ways_before_the_first_stop_and_after_the_last():
    log = Log().drive(5, 100).stop(10).drive(5, 200).wait(2).gap(30, 400).stop(10, 900).drive(5, 800)
    trips = account_of(Log("a").stop(5, 5000), log, Log("z").stop(5, 5000)).trips
    assert trips.select("from_place", "duration_s", "distance_m", "traffic_s", "gap_s").row(0) == (None, 300, 100, 0, 0)
    assert trips.select("duration_s", "distance_m", "traffic_s", "gap_s").row(1) == (2220, 600, 120, 1800)
    assert trips["to_place"].to_list() == [*trips["from_place"][1:], None]


def test_a_day_has_its_departure_arrival_and_tours():
    log = Log().stop(5 * HOUR).drive(10).stop(10, 3000).drive(10).stop(20)  # A tour with a stop,
    log.drive(2, 80).stop(10, 50).drive(60, 30_000).stop(20 * HOUR)  # a move in the yard, and a tour with none.
    days = account_of(log).days.select("first_departure", "last_arrival", "distance_m", "stops", "tours")
    assert days.rows() == [(at(300), at(422), 40_080, 5, 2), (None, None, 0, 0, 0)]


def test_a_move_in_the_yard_is_no_departure():
    days = account_of(Log().drive(1, 20).stop(60).drive(2, 80).stop(10, 50).drive(10).stop(10, 3000)).days
    assert days["first_departure"].to_list() == [at(73)]


def test_driving_through_midnight_is_shared_and_is_no_departure():
    days = account_of(Log().stop(15 * HOUR).drive(3 * HOUR, 90_000).stop(10, 900)).days
    assert days.select("first_departure", "last_arrival", "distance_m").rows() == [
        (at(15 * HOUR), None, pytest.approx(30_000)),
        (None, at(18 * HOUR), pytest.approx(60_000)),
    ]


def test_idling_is_the_engine_running_at_a_stop_and_unknown_without_a_signal():
    known = Log("a").drive(5, engine=True).wait(2, engine=True).stop(7, engine=True).drive(5).stop(10, 900)
    assert account_of(known, Log("b").stop(10)).days["idling_s"].to_list() == [420, None]


@pytest.mark.parametrize("logs", [[], [Log()], [Log().drive(5)]])
def test_tables_keep_their_columns_when_empty(logs):
    account = account_of(*logs)
    for name in ("stops", "halts", "trips", "places", "diary", "days", "hotspots"):
        table = getattr(account, name).with_columns(pl.selectors.datetime().dt.convert_time_zone("UTC"))
        assert dict(table.schema) == getattr(schema, name.upper())
