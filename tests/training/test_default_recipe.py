"""All figures here are from simulated fleets."""

from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.training.boosted import recipe

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


def fleet(seed, vehicles=6, days=3):
    return waystop.simulate(vehicles, days, interval=timedelta(seconds=10), classes=["truck", "van"], seed=seed)


@pytest.fixture(scope="module")
def model():
    home = fleet(1)
    return waystop.train(home.fixes, home.labels, signals=["ignition", "gear", "pto", "door_open"])


@pytest.fixture(scope="module")
def away():
    return fleet(2)


def f1(model, fixes, labels):
    return waystop.evaluate(fixes, labels, model=model).scores["f1"]


def test_a_model_finds_the_stops_of_another_town(model, away):
    assert f1(model, away.fixes, away.labels) > 0.95


def test_it_works_without_its_signals_on_one_vehicle_and_at_another_interval(model, away):
    assert f1(model, away.fixes[:, :4], away.labels) > 0.85
    assert f1(model, away.fixes.filter(vehicle="truck-001"), away.labels) > 0.9
    assert f1(model, away.fixes.gather_every(6), away.labels) > 0.8


def test_learned_activities_reach_the_diary(model, away):
    assert {"pickup", "delivery", "off_shift"} <= set(waystop.run(away.fixes, model=model).diary["activity"])


def test_a_saved_model_gives_the_same_stops(model, away, tmp_path):
    model.save(tmp_path / "model")
    assert_frame_equal(*(waystop.find_stops(away.fixes, model=each) for each in (model, tmp_path / "model")))


def test_training_on_a_sample_repeats_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "MAX_FIXES", 2000)
    home = fleet(1, 4, 1)
    for name in "ab":
        waystop.train(home.fixes, label_from="park_brake", signals=[], seed=5).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_few_corrections_do_not_make_traffic_of_the_unchecked_stops(away):
    home = fleet(1, 4, 2)
    corrections = home.labels.filter(pl.col("activity").is_in(["delivery", "traffic"])).gather_every(25)
    learned = waystop.train(home.fixes, corrections, signals=[])
    for town in (home, away):
        ours, built_in = (
            waystop.evaluate(town.fixes, town.labels, model=each, signals=[]) for each in (learned, "default")
        )
        assert ours.scores["recall"] > 0.9 * built_in.scores["recall"]


def fixture_halts():
    track = Track().stand(30, door_open=False).drive(4, door_open=False).wait(0.5, door_open=False).drive(1, 1.0)
    track.drive(3, door_open=False).stand(6, door_open=True).drive(5, door_open=False).stand(12)
    halts = waystop.run(track.fixes(10, noise_m=0), model=FIXTURES / "boosted.waystop").halts
    return halts.select("duration_s", pl.col("activity").cast(pl.String), "confidence")


def test_a_model_of_format_1_gives_its_stored_predictions():
    assert_frame_equal(fixture_halts(), pl.read_csv(FIXTURES / "boosted.csv"), abs_tol=0.002)


def test_corrections_are_learned():
    def rounds(name, seed):
        track = Track(name, lat=50 + seed)
        for _ in range(6):
            track.drive(4).stand(12).drive(4).stand(9).drive(3, 6).stand(1).drive(3, 6)
        return track.fixes(5, noise_m=1, seed=seed), track.stops[2::3]

    fixes, brief = rounds("home", 1)
    corrections = pl.DataFrame(brief[:4], ["start", "end"], orient="row")
    learned = waystop.train(fixes, corrections.with_columns(vehicle=pl.lit("home"), activity=pl.lit("delivery")))
    other = rounds("other", 2)[0]
    assert len(waystop.find_stops(other)) == 12
    assert 16 <= len(waystop.find_stops(other, model=learned)) <= 18
