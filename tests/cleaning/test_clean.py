from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop


def day():
    return Track().stand(20).drive(10).stand(20).drive(10).stand(20)


def rows(fixes):
    return waystop.run(fixes).record["rows"]


def change(fixes, at, **values):
    chosen = pl.int_range(pl.len()).is_in(list(at))
    return fixes.with_columns(pl.when(chosen).then(value).otherwise(name).alias(name) for name, value in values.items())


@pytest.mark.parametrize(
    ("cause", "at", "values"),
    [
        ("missing_position", [0, 5, 150], {"lat": None}),
        ("missing_position", [7], {"lat": float("nan")}),
        ("zero_position", range(40), {"lat": 0.0, "lon": 0.0}),
        ("spike", [0], {"lat": 52.55}),
        ("spike", [0, 1, 2], {"lat": 53.5}),
        ("spike", [1], {"lat": 52.55}),
        ("spike", [480], {"lat": 52.55}),
        ("spike", range(50, 60), {"lat": 52.6}),
        ("spike", [60], {"lat": 52.503}),
        ("spike", [150], {"lat": 52.505}),
        ("stray_date", [0, 1, 2], {"time": pl.col("time").dt.offset_by("-54y")}),
        ("stray_date", [300], {"time": pl.col("time").dt.offset_by("1y")}),
        ("stray_date", range(100), {"time": pl.col("time").dt.offset_by("-1024w")}),
    ],
)
def test_just_the_faulty_fixes_are_dropped_and_counted_by_cause(cause, at, values):
    counts = rows(change(day().fixes(), at, **values))
    assert counts["dropped"] == {cause: len(at)}
    assert (counts["read"], counts["used"]) == (481, 481 - len(at))


@pytest.mark.parametrize("quality", [{"accuracy_m": (5.0, 800.0)}, {"hdop": (1.0, 50.0)}, {"valid": (True, False)}])
def test_poor_fixes_are_dropped_where_the_file_says_so(quality):
    ((name, (good, poor)),) = quality.items()
    fixes = change(day().fixes().with_columns(pl.lit(good).alias(name)), [3, 4], **{name: poor})
    assert rows(fixes)["dropped"] == {"poor_accuracy": 2}


@pytest.mark.parametrize("seed", range(5))
def test_order_and_repeats_do_not_change_the_stops(seed):
    fixes = pl.concat([day().fixes(), Track("v2").drive(5).stand(30).drive(5).fixes(5)])
    messy = pl.concat([fixes, fixes.sample(50, seed=seed)]).sample(fraction=1, shuffle=True, seed=seed)
    result = waystop.run(messy)
    assert_frame_equal(result.stops, waystop.find_stops(fixes))
    assert result.record["rows"]["dropped"] == {"repeat": 50}
    assert result.record["rows"]["repaired"]["out_of_order"] > 0


def test_a_clock_that_lags_and_catches_up_costs_no_fixes_around_it():
    fixes = Track().drive(120, speed=25).fixes(60)
    for row in (40, 55):
        late = pl.int_range(pl.len()) > row
        fixes = fixes.with_columns(pl.col("time") - pl.duration(seconds=55 * late.cast(int)))
    assert rows(fixes)["used"] >= len(fixes) - 2


def test_a_real_break_of_a_year_keeps_both_sides():
    later = Track(start=day().start + timedelta(400)).stand(20).drive(10).stand(20)
    assert rows(pl.concat([day().fixes(), later.fixes()]))["dropped"] == {}


def test_speed_places_a_stop_under_a_roof():
    track = Track().drive(3, speed_mps=12.0).drive(0.5, 4, speed_mps=4.0).stand(12, speed_mps=0.0)
    track.drive(0.5, 4, speed_mps=4.0).drive(3, speed_mps=12.0)
    fixes = track.fixes(1, noise_m=0.3)
    (stop,) = waystop.find_stops(change(fixes, range(190, 950), lat=None, lon=None)).to_dicts()
    assert (stop["start"], stop["duration_s"]) == (track.stops[0][0], pytest.approx(720, abs=3))
    assert stop["lon"] == pytest.approx(fixes["lon"][500], abs=2e-4)


def test_a_receiver_that_reports_zero_speed_in_a_tunnel_makes_no_stop():
    fixes = Track().drive(30, speed_mps=12.0).fixes(1)
    assert waystop.find_stops(change(fixes, range(500, 1300), lat=None, lon=None, speed_mps=0.0)).is_empty()


def test_input_with_no_usable_fix_is_refused():
    with pytest.raises(waystop.WaystopError, match="position"):
        waystop.run(day().fixes().with_columns(lat=0.0, lon=0.0))


@pytest.mark.parametrize("seed", range(15))
def test_any_heap_of_faults_still_gives_a_diary_without_holes(seed):
    random = np.random.default_rng(seed)
    fixes = pl.concat(
        Track(f"v{n}").stand(random.uniform(0, 20), ignition=False).drive(random.uniform(0, 9), speed_mps=12.0)
        .wait(random.uniform(0, 200), silent=True).drive(2, 1.0, ignition=True).fixes(random.choice([1, 7, 60, 400]))
        .select("vehicle", "time", "lat", "lon", pl.col("ignition").cast(bool), pl.col("speed_mps").cast(float))
        for n in range(4)
    )  # fmt: skip
    for values in ({"lat": None}, {"lat": 0.0, "lon": 0.0}, {"lon": 13.5}, {"time": pl.col("time").shift(-1)}):
        fixes = change(fixes, random.integers(0, len(fixes) - 1, len(fixes) // 15), **values)
    result = waystop.run(fixes)
    spent = result.diary.group_by("vehicle").agg(spent=(pl.col("end") - pl.col("start")).sum())
    logs = result.vehicles.join(spent, on="vehicle")
    assert (logs["spent"] == logs["end"] - logs["start"]).all()
    assert result.halts.select((pl.col("start") >= pl.col("end").shift().over("vehicle")).all()).item()
    assert result.record["rows"]["read"] == len(fixes)


@pytest.mark.parametrize(("name", "cause"), [("time", "with no readable time"), ("vehicle", "with no vehicle")])
def test_rows_with_no_time_or_vehicle_are_skipped_in_a_frame_that_needs_no_reading(name, cause):
    fixes = change(day().fixes(), [5], **{name: None})
    assert rows(fixes)["dropped"] == {cause: 1}
    assert waystop.find_halts(fixes)["fixes"].sum() == waystop.find_halts(day().fixes())["fixes"].sum() - 1
