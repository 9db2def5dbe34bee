import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import shapely
from findings import Log, findings, position, sites

from waystop.diaries.account import build_account, build_stops
from waystop.output.tables import write_table
from waystop.reading.sites import read_sites


def round_of(*easts):
    log = Log()
    for east in easts:
        log.drive(5).stop(10, east)
    return findings(log)


def strip(name, west, east):
    low, high = position(west, -50), position(east, 50)
    return {
        "name": name,
        "east": (west + east) / 2,
        "polygon": shapely.box(low["lon"], low["lat"], high["lon"], high["lat"]).wkb,
    }


@pytest.mark.parametrize(
    ("kind", "activity"),
    [("Customer", "delivery"), ("supplier", "pickup"), ("depot", "base"), ("fuel", "fuel"), (None, "stop")],
)
def test_kind_sets_the_activity(kind, activity):
    account = build_account(round_of(30), sites=sites({"name": "Acme", "east": 0, "kind": kind}))
    assert account.diary.select("activity", "place").row(-1) == (activity, "Acme")
    assert account.places.select("name", "kind").rows() == [("Acme", kind)]


@pytest.mark.parametrize(
    ("kinds", "reported"), [(["client"], True), (["custmer", "base"], True), (["school", "base"], False)]
)
def test_kinds_that_were_probably_meant_to_set_an_activity_are_reported(kinds, reported, caplog):
    named = sites(*({"name": kind, "east": 900 * at, "kind": kind} for at, kind in enumerate(kinds)))
    assert build_stops(round_of(0), sites=named).select("activity", "place").row(0) == ("stop", kinds[0])
    assert (kinds[0] in caplog.text) == reported


def test_waiting_at_a_light_beside_a_site_is_no_visit():
    account = build_account(findings(Log().drive(5).wait(2).drive(5)), sites=sites({"name": "Acme", "east": 0}))
    assert account.stops.is_empty() and account.places.is_empty()
    assert account.halts["place"].to_list() == [None]


def test_the_nearest_site_whose_radius_holds_the_stop_wins():
    named = sites(
        {"name": "kiosk", "east": 0, "radius_m": 20},
        {"name": "shop", "east": 120},
        {"name": "port", "east": 2000, "radius_m": 1500},
    )
    assert build_stops(round_of(10, 30, 600, -50), sites=named)["place"].to_list() == ["kiosk", "shop", "port", "P1"]


def test_a_polygon_wins_over_a_circle_beside_it_but_not_over_one_inside():
    named = sites(
        strip("estate", 0, 2000),
        strip("yard", 500, 700),
        {"name": "beside", "east": -30},
        {"name": "inside", "east": 1500},
    )
    place = build_stops(round_of(20, -20, 600, 1520, 2030), sites=named)["place"]
    assert place.to_list() == ["estate", "beside", "yard", "inside", "P1"]


def test_a_polygon_may_cross_the_antimeridian():
    log = Log(origin=(-16.8, 180.0)).stop(5, -50).drive(1).stop(5, 50).drive(1).stop(5, 900)
    farm = shapely.Polygon([(179.999, -16.81), (-179.999, -16.81), (-179.999, -16.79), (179.999, -16.79)])
    named = sites({"name": "farm", "east": 0, "polygon": farm.wkb})
    assert build_stops(findings(log), sites=named)["place"].to_list() == ["farm", "farm", "P1"]


def test_ids_stay_distinct_whatever_the_names():
    names = ["Shop", "Shop", "Shop (2)", "P1", None, None]
    named = sites(*({"name": name, "east": 1000 * at} for at, name in enumerate(names)))
    places = build_account(round_of(*range(0, 7000, 1000)), sites=named).places
    assert places["name"].to_list() == [*names, None]
    assert places["place"].n_unique() == 7


def test_a_site_overrides_a_trained_model_only_if_it_has_a_kind():
    log = Log().stop(5, 0, activity="drop_off").drive(5).stop(5, 900, activity="drop_off")
    named = sites({"name": "a", "east": 0}, {"name": "b", "east": 900, "kind": "fuel"})
    assert build_stops(findings(log), sites=named)["activity"].to_list() == ["drop_off", "fuel"]


def test_a_declared_base_wins_over_the_drivers_home():
    log = Log().stop(1400).drive(20).stop(30, 5000).drive(20).stop(1400)
    account = build_account(findings(log), sites=sites({"name": "Depot", "east": 5000, "kind": "base"}))
    assert account.vehicles["base"].to_list() == ["Depot"]
    assert account.stops["activity"].to_list() == ["off_shift", "base", "off_shift"]


def test_frequent_places_can_be_named_and_fed_back(tmp_path):
    fleet = round_of(0, 40, 60, 3000, 3010, 3020, 3020, 9000)
    unnamed = build_account(fleet).unnamed_sites
    assert unnamed.select("name", "stops").rows() == [("P1", 4), ("P2", 3)]
    write_table(unnamed.with_columns(pl.col("name").replace("P2", "Bakery")), tmp_path / "sites.csv")
    stops = build_stops(fleet, sites=read_sites(tmp_path / "sites.csv"))
    assert stops["place"].to_list() == ["Bakery"] * 3 + ["P1"] * 4 + ["P2"]


def test_circles_need_no_geometry_library():
    script = (
        "import sys; from findings import *; from waystop.diaries.account import build_stops;"
        "build_stops(findings(Log().stop(5)), sites=sites({'name': 'a', 'east': 0}));"
        "sys.exit('shapely' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)
