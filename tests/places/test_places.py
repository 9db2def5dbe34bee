import numpy as np
import polars as pl
import pytest
from findings import Log, findings

from waystop.diaries.account import build_account, build_stops

NIGHT = 14 * 60


def visiting(spots, minutes=10, **options):
    log = Log(**options)
    for east, north in spots:
        log.drive(5).stop(minutes, east, north)
    return log


def test_vehicles_share_a_place():
    account = build_account(findings(Log("a").stop(10, 0).drive(5).stop(5, 900), Log("b").stop(30, 20)))
    assert account.stops["place"].to_list() == ["P1", "P2", "P1"]
    assert account.places.select("stops", "vehicles", "median_duration_s", "total_duration_s").row(0) == (
        2,
        2,
        1200,
        2400,
    )


@pytest.mark.parametrize(("minutes", "longest_m"), [(10, 190), (NIGHT, 700)])
def test_places_do_not_chain_along_a_street(minutes, longest_m):
    east = np.random.default_rng(0).uniform(0, 3000, 600)
    stops = build_stops(findings(visiting(zip(east, 0 * east, strict=True), minutes))).with_columns(east=east)
    assert stops.group_by("place").agg(pl.col("east").max() - pl.col("east").min())["east"].max() < longest_m


def test_shops_a_hundred_metres_apart_stay_apart():
    spots = np.random.default_rng(0).normal(0, 6, (100, 2)) + [[0, 0], [100, 0]] * 50
    place = build_stops(findings(visiting(spots)))["place"]
    assert (place[::2].n_unique(), place[1::2].n_unique(), place.n_unique()) == (1, 1, 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_yard_is_one_place(seed):
    spots = np.random.default_rng(seed).uniform(-1, 1, (60, 2)) * [130, 90]
    fleet = findings(visiting(spots[:40], NIGHT, vehicle="a"), visiting(spots[40:], 10, vehicle="b"))
    assert len(build_account(fleet).places) == 1


@pytest.mark.parametrize("origin", [(-16.8, 180.0), (82.5, -62.0)])
def test_places_hold_at_the_antimeridian_and_in_the_arctic(origin):
    places = build_account(findings(visiting([(-25, 0), (25, 0), (400, 0)], origin=origin))).places
    assert places["stops"].to_list() == [2, 1]
    assert (places["lat"][0], abs(places["lon"][0])) == pytest.approx((origin[0], abs(origin[1])), abs=1e-5)


def test_places_do_not_depend_on_the_order_of_the_stops():
    spots = np.random.default_rng(0).normal(0, 200, (300, 2))
    forwards, backwards = (build_stops(findings(visiting(order)))["place"] for order in (spots, spots[::-1]))
    assert forwards.to_list() == backwards.reverse().to_list()


def test_base_is_where_long_stops_recur_and_last_longest():
    commuter = Log()
    for _ in range(3):
        commuter.drive(30).stop(8 * 60, 9000).drive(30).stop(15 * 60, 0)
    account = build_account(findings(commuter))
    assert account.stops["activity"].to_list() == ["stop", "off_shift"] * 3
    assert account.vehicles["base"].to_list() == [account.stops["place"][1]]
    assert account.places.filter(kind="base")["place"].to_list() == [account.stops["place"][1]]


@pytest.mark.parametrize("log", [visiting([(0, 0), (900, 0), (0, 0)]), visiting([(0, 0), (900, 0)], NIGHT)])
def test_no_base_is_claimed_without_long_stops_that_recur(log):
    assert build_account(findings(log)).vehicles["base"].to_list() == [None]


def test_a_taxi_that_never_rests_has_the_base_where_others_do():
    taxi = Log("taxi").drive(700).stop(20, 30).drive(300).stop(90, 9000)
    account = build_account(findings(*(Log(name).stop(300) for name in "abc"), taxi))
    assert account.stops.filter(vehicle="taxi")["activity"].to_list() == ["base", "stop"]


def test_hotspots_rank_by_time_lost_in_traffic():
    first = Log("a").wait(1, 0).drive(1).wait(1, 10).drive(1).wait(1, 20).drive(1).wait(5, 900).drive(1).stop(60, 2000)
    hotspots = build_account(findings(first, Log("b").wait(4, 920))).hotspots
    assert hotspots.select("halts", "vehicles", "traffic_s").rows() == [(2, 2, 540), (3, 1, 180)]


def test_shuffling_in_the_yard_is_no_hotspot():
    log = Log().stop(NIGHT).drive(1).wait(9, 120).drive(5).wait(1, 900).drive(5).stop(NIGHT)
    assert build_account(findings(log)).hotspots["traffic_s"].to_list() == [60]


def test_the_fleets_depot_wins_over_a_drivers_home_if_the_vehicle_calls_there_regularly():
    others = [Log(name).stop(24 * 60) for name in "abc"]
    daily, once = Log("daily"), Log("once").stop(20)
    for _ in range(4):
        daily.drive(300).stop(20).drive(300).stop(NIGHT, 9000)
        once.drive(600).stop(NIGHT, 5000)
    bases = dict(build_account(findings(*others, daily, once)).vehicles.select("vehicle", "base").rows())
    assert bases["a"] == bases["daily"] != bases["once"]
