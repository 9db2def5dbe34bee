import json
import subprocess
import sys
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.pipeline.stages import find_activities

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
SECOND = timedelta(seconds=1)


def cars(seed):
    return waystop.simulate(4, 4, interval=4 * SECOND, classes=["car"], seed=seed)


@pytest.fixture(scope="module")
def unseen():
    return cars(2)


@pytest.fixture(scope="module")
def model():
    fleet, site = cars(1), waystop.KnownSite(50, 10, 30, 60 * SECOND)
    detector = waystop.CBSMoT(0.05, 8 * SECOND, 8, (site,))
    return waystop.train(fleet.fixes, fleet.labels, recipe="avpe", detector=detector, classifier="svm")


def halts(fixes, model):
    return find_activities(fixes, model=model).halts


def test_most_false_stops_are_removed_on_unseen_routes(model, unseen):
    scores = waystop.evaluate(unseen.fixes, unseen.labels, model=model).scores
    assert scores["false_removed"] > 0.8
    assert scores["true_lost"] < 0.4


def test_journeys_in_batches_give_what_they_give_together(model, unseen):
    journeys = unseen.fixes.with_columns(vehicle=pl.format("{} {}", "vehicle", pl.col("time").dt.date()))
    batches = journeys.with_columns(batch=pl.col("time").dt.date()).partition_by("batch", include_key=False)
    one_by_one = pl.concat(halts(batch, model) for batch in batches)
    assert_frame_equal(one_by_one, halts(journeys, model), check_row_order=False)


def test_a_saved_model_predicts_the_same(model, unseen, tmp_path):
    model.save(tmp_path / "model")
    assert waystop.load_model(tmp_path / "model").detector == model.detector
    assert_frame_equal(halts(unseen.fixes, tmp_path / "model"), halts(unseen.fixes, model))


def test_a_signal_that_all_vehicles_lack_is_an_error(model, unseen):
    signal = model.features[0].channel.signal
    with pytest.raises(waystop.WaystopError, match=f"needs the signal '{signal}'"):
        halts(unseen.fixes.drop(signal), model)


def test_halts_of_a_vehicle_that_lacks_a_signal_say_so(model, unseen):
    signal = model.features[0].channel.signal
    found = halts(unseen.fixes.with_columns(pl.when(pl.col("vehicle") != "car-001").then(signal)), model)
    guessed = dict(found.group_by("vehicle").agg(pl.col("reason").str.contains(signal).mean()).rows())
    assert guessed["car-001"] == 1
    assert guessed["car-002"] < 0.1


def test_a_drive_with_no_halt_gives_an_empty_table(model, unseen):
    assert halts(unseen.fixes.head(1), model).schema == halts(unseen.fixes, model).schema


@pytest.mark.parametrize("classifier", ["forest", "svm"])
def test_files_of_format_1_load_and_predict_as_they_did(classifier):
    found = halts(pl.read_parquet(FIXTURES / "avpe-fixes.parquet"), FIXTURES / f"avpe-{classifier}.waystop")
    stored = pl.read_csv(FIXTURES / f"avpe-{classifier}.csv", try_parse_dates=True)
    assert_frame_equal(found.select(stored.columns), stored, check_dtypes=False, abs_tol=2e-3)


@pytest.mark.parametrize("classifier", ["forest", "svm"])
@pytest.mark.parametrize(
    "damage", [{"features": []}, {"activities": {"parked": True}}, {"features": [[["pto", None], "median"]]}]
)
def test_a_file_whose_parts_do_not_fit_is_refused(classifier, damage, tmp_path):
    with zipfile.ZipFile(FIXTURES / f"avpe-{classifier}.waystop") as good, zipfile.ZipFile(tmp_path / "m", "w") as bad:
        header = json.loads(good.read("model.json"))
        header["settings"] |= damage
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "model.json" else good.read(name))
    with pytest.raises(waystop.WaystopError, match="damaged"):
        waystop.load_model(tmp_path / "m")


def test_predicting_needs_no_scikit_learn():
    script = "import sys; sys.modules['sklearn'] = None; from waystop.cli import main; main()"
    line = [sys.executable, "-c", script, "stops", "avpe-fixes.parquet", "--model", "avpe-forest.waystop"]
    assert b"pick_up" in subprocess.check_output(line, cwd=FIXTURES)


def test_training_repeats_exactly_and_never_learns_from_the_signal_that_made_the_labels(tmp_path):
    fixes = waystop.simulate(2, 1, classes=["van"]).fixes.select(
        "vehicle", "time", "lat", "lon", "park_brake", "locked"
    )
    for name in "ab":
        model = waystop.train(fixes, label_from="park_brake", recipe="avpe", classifier="svm")
        model.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert model.activities.keys() >= {"stop", "traffic"}
    assert halts(fixes.drop("park_brake"), model)["purposeful"].any()


@pytest.mark.parametrize("classifier", ["forest", "svm"])
def test_two_halts_are_enough_to_learn_from(classifier):
    track = Track().drive(2, rpm=900.0).stand(3, rpm=0.0).drive(2, rpm=np.inf).wait(1, rpm=700.0).drive(2, rpm=800.0)
    fixes = track.fixes(2, noise_m=0.1)
    labels = pl.DataFrame([("v1", *track.stops[0], "delivery")], ["vehicle", "start", "end", "activity"], orient="row")
    model = waystop.train(fixes, labels, recipe="avpe", detector=waystop.GVE(), classifier=classifier)
    assert model.activities == {"delivery": True, "driving": False}
    assert halts(fixes, model)["confidence"].is_between(0, 1).all()
