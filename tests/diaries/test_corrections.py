import pytest
from findings import Log, at, findings, labels, sites

from waystop.diaries.account import build_account, build_stops


def morning():
    return Log().drive(10).stop(20).drive(10).wait(4, 900).drive(6).stop(30, 2000).drive(10).gap(30).drive(10)


def corrected(*rows):
    return build_account(findings(morning()), labels=labels(*rows))


def spans(table):
    return [
        ((start - at(0)).seconds / 60, (end - at(0)).seconds / 60, name)
        for start, end, name in table.select("start", "end", "activity").rows()
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param([(40, 44, "fuel")], [(10, 30, "stop"), (40, 44, "fuel"), (50, 80, "stop")], id="traffic to stop"),
        pytest.param([(10, 30, "traffic")], [(50, 80, "stop")], id="stop to traffic"),
        pytest.param([(10.5, 29.5, "traffic")], [(50, 80, "stop")], id="rough times leave no slivers"),
        pytest.param([(50, 60, "pickup")], [(10, 30, "stop"), (50, 60, "pickup"), (60, 80, "stop")], id="split"),
        pytest.param([(10, 80, "rest")], [(10, 80, "rest")], id="join"),
        pytest.param([(2, 4, "delivery")], [(2, 4, "delivery"), (10, 30, "stop"), (50, 80, "stop")], id="add"),
        pytest.param([(-60, 30, "rest")], [(0, 30, "rest"), (50, 80, "stop")], id="cut to the log"),
        pytest.param([(-60, 0, "rest")], [(10, 30, "stop"), (50, 80, "stop")], id="only touches the log"),
    ],
)
def test_labels_override_stops(rows, expected):
    assert spans(corrected(*rows).stops) == expected


def test_a_wide_label_of_traffic_renames_halts_and_leaves_the_driving():
    account = corrected((0, 45, "traffic"))
    assert account.days["traffic_s"].to_list() == [24 * 60]
    assert account.halts["reason"].to_list() == ["set by a label", "set by a label", "a rule"]


def test_a_halt_of_one_fix_takes_its_label():
    stops = build_stops(findings(Log().drive(5).wait(0, 900).drive(5)), labels=labels((4, 5, "delivery")))
    assert stops.select("activity", "evidence", "place").rows() == [("delivery", "observed", "P1")]


def test_an_added_stop_costs_no_distance():
    account = corrected((2, 6, "delivery"))
    assert account.stops["evidence"][0] == "label"
    assert account.trips["distance_m"].sum() == pytest.approx(morning().driven_m)


def test_a_label_explains_a_gap_or_makes_one():
    assert corrected((90, 110, "rest"), (110, 120, "driving")).days["unknown_s"].to_list() == [0]
    assert spans(corrected((5, 30, "gap")).diary)[:2] == [(0, 5, "travel"), (5, 30, "gap")]


def test_a_label_wins_over_a_site_and_over_the_night():
    log = Log().stop(10).drive(5).stop(24 * 60, 900)
    named = sites({"name": "Acme", "east": 0, "kind": "customer"})
    stops = build_stops(findings(log), sites=named, labels=labels((0, 10, "rest"), (15, 1455, "parked")))
    assert stops.select("activity", "place", "confidence").rows() == [("rest", "Acme", 1), ("parked", "P1", 1)]


def test_labels_survive_a_rerun_on_more_data():
    more = findings(Log("a").stop(90), morning().stop(60, 7000))
    stops = build_stops(more, labels=labels((40, 44, "fuel"))).filter(vehicle="v1")
    assert spans(stops)[:-1] == spans(corrected((40, 44, "fuel")).stops)


@pytest.mark.parametrize(
    ("unused", "words"), [(labels((10, 30, "rest"), vehicle="V1"), "'V1'"), (labels((900, 930, "rest")), "outside")]
)
def test_labels_that_match_nothing_are_reported(unused, words, caplog):
    assert build_stops(findings(morning()), labels=unused).equals(build_stops(findings(morning())))
    assert words in caplog.text
