from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from tracks import Track

import waystop
from waystop.cleaning.clean import to_tracks
from waystop.core.schema import LABELS, SECOND_US
from waystop.halts.detector import Spans
from waystop.training.labels import majority
from waystop.training.scores import score_stops

START = Track().start


def labels(*rows, vehicle="v1"):
    spans = [
        (vehicle, START + timedelta(seconds=start), START + timedelta(seconds=end), name, name != "traffic")
        for start, end, name in rows
    ]
    return pl.DataFrame(spans, LABELS, orient="row")


def test_the_majority_label_is_that_of_most_seconds():
    random = np.random.default_rng(0)
    tracks = to_tracks(pl.concat(Track(name).drive(20).fixes(1) for name in ("v0", "v1")))
    edges = np.sort(random.choice(1200, 60, replace=False)).reshape(-1, 2).tolist()
    rows = [(start, end, random.choice(["delivery", "traffic", "rest"])) for start, end in edges]
    each_second = np.full(1201, "driving", object)
    for start, end, name in rows:
        each_second[start : end + 1] = name
    first = random.integers(0, 1100, 200)
    last = first + random.integers(0, 100, 200)
    found = majority(labels(*rows), tracks, Spans.of_rows(tracks, first + 1201, last + 1201))
    for low, high, (activity, purposeful, share) in zip(first, last, found.rows(), strict=True):
        seconds = each_second[low : high + 1]
        assert share == pytest.approx(np.mean(seconds == activity))
        assert share == pytest.approx(max(np.mean(seconds == name) for name in set(seconds)))
        assert purposeful == (activity in ("delivery", "rest"))


def test_vehicles_and_hours_that_were_not_labelled_are_not_taken_for_driving():
    tracks = to_tracks(pl.concat(Track(name).drive(300).fixes(60) for name in ("v1", "v2")))
    rows = np.array([0, 30, 290, 301])
    found = majority(labels((0, 100, "delivery")), tracks, Spans.of_rows(tracks, rows, rows + 1))
    assert found["activity"].to_list() == ["delivery", "driving", None, None]


def journey(vehicle, signal, at_stop):
    usual = {signal: not at_stop}
    track = Track(vehicle).drive(2, **usual).stand(1, **usual).stand(1, **{signal: at_stop}).stand(1, **usual)
    return track.drive(2, **usual).wait(1, **usual).drive(2, **usual).fixes(2, noise_m=0.3)


@pytest.mark.parametrize(("signal", "at_stop"), [("door_open", True), ("pto", True), ("ignition", False)])
def test_a_signal_labels_the_whole_standstill_and_only_on_vehicles_that_have_it(signal, at_stop):
    fixes = pl.concat([journey("v1", signal, at_stop), journey("v2", signal, at_stop).drop(signal)], how="diagonal")
    made = waystop.labels_from_signal(fixes, signal)
    assert made.select("vehicle", "activity").rows() == [("v1", "stop"), ("v1", "traffic")]
    assert (made["end"] - made["start"]).cast(int).to_numpy() / SECOND_US == pytest.approx([180, 60], abs=6)


def test_a_signal_of_ones_and_zeros_labels_by_its_name_in_the_file():
    fixes = journey("v1", "door_open", True)
    lifting = fixes.with_columns(TailLift=pl.col("door_open").cast(int)).drop("door_open")
    assert waystop.labels_from_signal(lifting, "TailLift").equals(waystop.labels_from_signal(fixes, "Doors"))
    assert not waystop.train(lifting, label_from="TailLift").channels


@pytest.mark.parametrize("signal", ["rear_door", "door_open"])
def test_no_door_is_a_feature_when_a_door_makes_the_labels(signal, tmp_path):
    journey("v1", "rear_door", True).write_csv(tmp_path / "a.csv")
    assert {"rear_door", "door_open"} <= set(waystop.read(tmp_path / "a.csv").columns)
    assert not waystop.train(tmp_path / "a.csv", label_from=signal).channels


@pytest.mark.parametrize(("hours", "cause"), [(2, "2 h later"), (-5.5, "5.5 h earlier")])
def test_labels_in_another_zone_than_the_fixes_are_refused(hours, cause):
    fleet = waystop.simulate(3, 2, seed=5)
    shifted = fleet.labels.with_columns(pl.col("start", "end") + timedelta(hours=hours))
    for call in (waystop.train, waystop.evaluate):
        with pytest.raises(waystop.WaystopError, match=cause):
            call(fleet.fixes, shifted)


def test_a_night_with_the_door_never_seen_open_is_not_traffic():
    fixes = Track().drive(2, door_open=False).stand(400, door_open=False).drive(2, door_open=False).fixes(noise_m=0.3)
    assert waystop.labels_from_signal(fixes, "door_open")["activity"].to_list() == ["stop"]


def test_the_door_recovers_the_stops_of_real_buses(data):
    folder = data / "stops" / "zurich-test"
    made = waystop.labels_from_signal(folder / "fixes.parquet", "door_open")
    assert score_stops(waystop.read_labels(folder / "truth.csv"), made.filter("purposeful"))["f1"] > 0.99


@pytest.mark.parametrize("recipe", ["default", "avpe"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": labels((120, 300, "delivery"), vehicle="other")}, "no label matches a vehicle.*'other'.*'v1'"),
        ({"labels": labels((9000, 9100, "delivery"))}, "no label matches the time"),
        ({"labels": labels((120, 300, "traffic"), (420, 480, "traffic"))}, "one class"),
        ({"labels": labels((0, 600, "delivery"))}, "one class"),
        ({"labels": labels((120, 300, "delivery")), "signals": ["wipers"]}, "no signal 'wipers'"),
        ({"label_from": "lat"}, "on/off signal.*door_open"),
        ({"label_from": "door_open", "signals": ["door_open"]}, "leave it out"),
        ({}, "either"),
    ],
)
def test_labels_that_teach_nothing_are_refused(recipe, options, cause):
    with pytest.raises(waystop.WaystopError, match=cause):
        waystop.train(journey("v1", "door_open", True), recipe=recipe, **options)
