import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tracks import Track

import waystop
from waystop.halts.registry import DETECTORS


def haversine_m(a, b):
    (lat1, lon1), (lat2, lon2) = np.radians([a, b])
    chord = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6_371_000 * math.asin(math.sqrt(chord))


def plain_stay_points(fixes, radius_m, least):
    (since, *anchor), *rest = fixes.select("time", "lat", "lon").rows()
    stays = []
    for time, *position in rest:
        if haversine_m(anchor, position) >= radius_m:
            stays.append((since, time))
            since, anchor = time, position
    return [(start, end) for start, end in [*stays, (since, time)] if end - start >= least]


def wander(seed, **where):
    random, track = np.random.default_rng(seed), Track(f"v{seed}", **where)
    for _ in range(30):
        track.drive(random.uniform(0.2, 8), random.choice([0, 0, 0.3, 2, 12]), random.uniform(0, 360))
    return track.fixes(random.choice([1, 5, 60]), noise_m=random.uniform(0, 10), seed=seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("where", [{}, {"lat": 78.2}, {"lat": -16.8, "lon": 179.999}])
def test_stay_points_agree_with_the_plain_rule(seed, where):
    fixes, least = wander(seed, **where), timedelta(minutes=2)
    found = waystop.find_halts(fixes, waystop.StayPoints(radius_m=40, min_duration=least))
    assert found.select("start", "end").rows() == plain_stay_points(fixes, 40, least) != []


def test_stay_points_match_fastmob_on_the_taxis(data):
    assert len(waystop.find_halts(data / "stops/taxis/fixes.parquet", waystop.StayPoints())) == 61_548


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_vehicle_has_the_same_halts_alone_and_in_a_fleet(detector):
    fleet = [wander(0), wander(1).head(1), wander(2), wander(3).head(2), wander(4)]
    alone = pl.concat(waystop.find_halts(fixes, detector) for fixes in fleet)
    assert_frame_equal(waystop.find_halts(pl.concat(fleet), detector), alone)
    assert len(alone) > 3


@pytest.mark.parametrize("detector", DETECTORS)
def test_no_fixes_give_no_halts_with_the_same_columns(detector):
    assert waystop.find_halts(wander(0).clear(), detector).schema == waystop.find_halts(wander(0), detector).schema


@pytest.mark.parametrize("noise_m", [0, 0.5, 3])
def test_boundaries_are_tight_at_one_fix_a_second(noise_m):
    track = Track().drive(2).stand(0.5).drive(2).stand(3).drive(2)
    halts = waystop.find_halts(track.fixes(1, noise_m)).filter(pl.col("duration_s") > 10)
    errors = np.array(halts.select("start", "end").rows()) - np.array(track.stops)
    assert np.abs(errors).max() <= timedelta(seconds=2)


def test_a_halt_on_the_antimeridian_lies_there():
    (lon,) = waystop.find_halts(Track(lat=-16.8, lon=180).stand(10).fixes())["lon"]
    assert abs(lon) == pytest.approx(180, abs=1e-4)


def test_a_speed_signal_stuck_at_zero_is_not_believed():
    assert waystop.find_halts(Track().drive(10, speed_mps=0.0).fixes(1, noise_m=0.5)).is_empty()


def test_bad_parameters_are_refused():
    with pytest.raises(waystop.WaystopError, match="timedelta"):
        waystop.find_halts(wander(0), waystop.StayPoints(min_duration=5))
    with pytest.raises(waystop.WaystopError, match="Choose from"):
        waystop.find_halts(wander(0), "dbscan")
