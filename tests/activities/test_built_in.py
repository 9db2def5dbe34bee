import json
import zipfile

import pytest
from tracks import Track

import waystop
from waystop.activities.registry import BUILT_IN


def with_brief_halt(name, moving, standing):
    track = Track().drive(3, **{name: moving}).wait(0.2, **{name: moving}).wait(0.2, **{name: standing})
    return track.drive(3, **{name: moving}).fixes(1, noise_m=0.3)


@pytest.mark.parametrize("name", ["door_open", "pto"])
def test_a_known_signal_makes_a_stop_of_a_brief_halt(name):
    fixes = with_brief_halt(name, False, True)
    assert waystop.find_stops(fixes.drop(name)).is_empty()
    assert waystop.find_stops(fixes)["evidence"].to_list() == ["signal"]


@pytest.mark.parametrize(("name", "stuck"), [("door_open", True), ("ignition", False)])
def test_a_stuck_signal_shows_nothing(name, stuck):
    track = Track().drive(3, **{name: stuck}).wait(0.8, **{name: stuck}).drive(3, **{name: stuck})
    assert waystop.find_stops(track.fixes(1, noise_m=0.3)).is_empty()


def test_a_stop_with_the_ignition_off_is_parked():
    track = Track().drive(3, ignition=True).stand(0.3, ignition=True).stand(2, ignition=False).drive(3, ignition=True)
    halts = waystop.run(track.fixes(1)).halts.filter("purposeful")
    assert halts.select("activity", "reason").rows() == [("parked", "ignition off")]


@pytest.mark.parametrize("interval_s", [1, 5, 10, 30, 60])
@pytest.mark.parametrize("noise_m", [0.0, 0.3, 3.0])
def test_five_minutes_is_a_stop_and_a_red_light_is_not(interval_s, noise_m):
    track = Track().drive(5).wait(0.6).drive(5).stand(5).drive(5).wait(0.4).drive(5)
    assert waystop.find_stops(track.fixes(interval_s, noise_m))["duration_s"].to_list() == [pytest.approx(300, abs=30)]


@pytest.mark.parametrize("detector", ["gve", "sta", "cbsmot", "staypoints"])
def test_any_detector_serves_the_built_in_model(detector):
    track = Track().drive(5).stand(20).drive(5)
    stops = waystop.find_stops(track.fixes(1, noise_m=0.05), detector=detector)
    assert stops["duration_s"].sum() == pytest.approx(1200, abs=30)


@pytest.mark.parametrize(
    ("name", "folder", "score", "floor"),
    [
        ("default", "couriers-test", "f1", 0.85),
        ("default", "zurich-test", "traffic_removed", 0.95),
        ("default", "helsinki", "traffic_removed", 0.95),
        ("bus", "zurich-test", "f1", 0.94),
    ],
)
def test_accuracy_on_real_fleets_from_gps_alone(data, name, folder, score, floor):
    folder = data / "stops" / folder
    assert (
        waystop.evaluate(folder / "fixes.parquet", folder / "truth.csv", model=name, signals=[]).scores[score] >= floor
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer waystop"),
        ({"kind": "pca"}, "of the kind"),
        ({"settings": {}}, "damaged"),
    ],
)
def test_a_model_file_that_does_not_fit_is_refused(tmp_path, change, message):
    with zipfile.ZipFile(BUILT_IN["default"]) as source, zipfile.ZipFile(tmp_path / "model", "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(name, json.dumps(json.loads(content) | change) if name == "model.json" else content)
    with pytest.raises(waystop.WaystopError, match=message):
        waystop.load_model(tmp_path / "model")


@pytest.mark.parametrize("at", [0, 100, 5000, 50_000, -30])
def test_a_damaged_model_file_is_refused(tmp_path, at):
    content = BUILT_IN["default"].read_bytes()
    for damaged in (content[:at], content[:at] + bytes(30) + content[at:][30:]):
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(waystop.WaystopError, match="damaged"):
            waystop.load_model(tmp_path / "model")


def test_pulling_away_from_a_stop_is_not_traffic():
    track = Track().drive(3, speed_mps=12.0, door_open=False).stand(1, speed_mps=0.0, door_open=True)
    # The fixes lag the wheels, so the vehicle still seems to stand.
    track.wait(4 / 60, speed_mps=1.5, door_open=False).drive(3, speed_mps=12.0, door_open=False)
    assert waystop.run(track.fixes(1, noise_m=0.1)).halts["activity"].to_list() == ["stop"]
