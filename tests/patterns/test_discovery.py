import json
from datetime import timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from days import diary, fleet, shift

import waystop
from waystop import find_patterns
from waystop.patterns import vehicles
from waystop.patterns.model import TooFewDays


@pytest.fixture(scope="module")
def found():
    odd = shift(0.5, 2, "delivery", vehicle="v00", day=5)
    return find_patterns(pl.concat([fleet(), odd], how="diagonal"), day_types=2)


def test_day_types_are_described_and_shown_by_one_of_their_own_days(found):
    assert found.day_types["days"].to_list() == [31, 30]
    words = "on shift 06:00-13:00, mostly delivery (4.8 h, before noon) and travel (2.0 h)"
    assert found.day_types["description"][0] == words
    for day_type, vehicle, date in found.day_types.select("day_type", "vehicle", "date").rows():
        assert found.codes.filter(vehicle=vehicle, date=date)["day_type"].item() == day_type


def test_day_types_recover_the_kinds_that_the_simulator_planted():
    days = waystop.simulate(16, 12, classes=("truck", "van"), interval=timedelta(minutes=5)).diary
    table = find_patterns(days).codes.group_by("day_type", "day_kind").len()
    purity, wholeness = (table.group_by(by).agg(pl.max("len"))["len"].sum() / 192 for by in ("day_type", "day_kind"))
    assert purity > 0.97
    assert wholeness > 0.8


def test_the_first_eigenbehaviour_is_put_in_words(found):
    words = found.eigenbehaviours["description"][0]
    assert all(part in words for part in ("more", "less", "delivery 07:", "pickup 14:"))


def test_an_odd_day_is_found_with_its_hours(found):
    assert found.unusual_days.select("vehicle", "date").row(0) == ("v00", found.codes["date"].max())
    assert found.unusual_days["hours"][0].startswith("00:30-04:30")


def test_neighbours_are_vehicles_of_the_same_kind(found):
    for vehicle, *neighbours in found.signatures.select("vehicle", "neighbour_1", "neighbour_2", "neighbour_3").rows():
        assert vehicle not in neighbours
        assert {int(name[1:]) % 2 for name in neighbours} == {int(vehicle[1:]) % 2}


def test_a_large_fleet_gets_the_same_neighbours(found, monkeypatch):
    monkeypatch.setattr(vehicles, "_FEW_VEHICLES", 0)
    assert find_patterns(found.slots, day_types=2).signatures.equals(found.signatures)


def test_regularity_is_the_agreement_between_two_days(found):
    days = found.slots.grid[found.slots.days["vehicle"].to_numpy() == "v01"]
    agreement = np.mean([a == b for a, b in combinations(days, 2)])
    assert found.signatures["regularity"][1] == pytest.approx(agreement)


def test_whole_vehicles_are_held_out_and_the_scored_fit_never_sees_them(found):
    held = found.slots.days["vehicle"].is_in(found.held_out.days["vehicle"].to_list()).to_numpy()
    assert (held.sum(), found.held_out.days["vehicle"].n_unique()) == (len(found.held_out), 3)
    rebuilt = waystop.PCA().fit(found.slots.take(~held)).rebuild(found.held_out)
    assert np.array_equal(rebuilt.grid, found.held_out_rebuilt.grid)


def test_errors_follow_their_definitions():
    test = pl.concat([shift(6, 5, "golf"), shift(13, 5, "pickup", day=1)])
    found = find_patterns(fleet(), waystop.PCA(3), test=test)
    real, rebuilt = found.held_out, found.reconstruction()
    assert found.metrics["wrong_slots"] == (real.grid != rebuilt.grid).mean()
    cells = np.not_equal(list(real.matrix().values()), list(rebuilt.matrix().values()))
    assert found.metrics["paper_error"] == pytest.approx(cells.mean())
    assert found.activity_errors.filter(method="pca", activity="golf")["wrong_slots"].item() == 1


def test_partly_observed_days_change_nothing():
    cut = [diary((14, 24, "off_shift"), vehicle=f"v{n:02}", day=-1) for n in range(12)]
    whole, mixed = find_patterns(fleet()), find_patterns(pl.concat([fleet(), *cut], how="diagonal"))
    assert mixed.metrics["partial_days"] == 12
    assert all(mixed.tables()[name].equals(table) for name, table in whole.tables().items())


def test_too_few_days_says_how_many_were_partial():
    with pytest.raises(TooFewDays, match=r"has 3\. Left out as only partly observed: 1"):
        find_patterns(pl.concat([fleet(1, 3).drop("kind"), diary((9, 12, "stop"), vehicle="b")]))


@pytest.mark.parametrize("day", [lambda n: diary((0, 24, "parked"), day=n), lambda n: shift(n, 5, "stop", day=n)])
def test_one_vehicle_is_enough_even_if_it_never_moves(day, tmp_path):
    found = find_patterns(pl.concat(map(day, range(8))))
    waystop.write_patterns(found, tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["held_out_days"] == 2
    assert found.signatures["neighbour_1"].to_list() == [None]


def test_weeks_are_described_by_weekday_and_a_missing_weekend_is_not_work():
    words = find_patterns(waystop.to_slots(fleet(10, 5), weekly=True), day_types=2).day_types["description"][0]
    assert words.startswith("on shift Mon ")
    assert "Sat" not in words
