"""GVE, STA, CB-SMoT and merging, against reference output and against slow twins of their definitions."""

import math
from datetime import timedelta
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from tracks import METRES_PER_DEGREE, Track

from waystop import GVE, STA, CBSMoT, KnownSite, Merged, WaystopError
from waystop.cleaning.order import batches
from waystop.core.geo import haversine_m

SECOND = timedelta(seconds=1)
DETECTORS = [GVE(), STA(), CBSMoT(), Merged(GVE(), 20 * SECOND)]


def frame(seconds, lat, lon, vehicle="v"):
    time = pl.Series(np.asarray(seconds, np.int64) * 10**6).cast(pl.Datetime("us", "UTC"))
    return pl.DataFrame({"vehicle": vehicle, "time": time, "lat": lat, "lon": lon})


def northwards(metres):
    return frame(range(len(metres)), 50 + np.array(metres) / METRES_PER_DEGREE, 10.0)


def rows(detector, fixes):
    spans = detector.detect(batches(fixes)[0].ordered()[0])
    return list(zip(spans.first.tolist(), spans.last.tolist(), strict=True))


def wander(seed, vehicle="v"):
    """Stop and go at uneven and repeated times, at any latitude, across the antimeridian."""
    random = np.random.default_rng(seed)
    steps = random.normal(0, 0.4, (2, 240)) + random.normal(0, 5, (2, 16)).repeat(15, 1) * (np.arange(240) % 60 < 30)
    north, east = steps.cumsum(1) / METRES_PER_DEGREE
    seconds = random.choice([0, 1, 2, 30], 240, p=[0.05, 0.8, 0.12, 0.03]).cumsum()
    return frame(seconds, random.uniform(-80, 80) + north, (east - east.mean()) % 360 - 180, vehicle)


def points(fixes):
    return fixes["time"].dt.epoch("s").to_numpy(), np.c_[fixes["lat"], np.unwrap(fixes["lon"], period=360)]


def plain_gve(fixes, gve):
    t, p = points(fixes)
    visits, start = [], 0
    for i in range(1, len(t)):
        buffer = np.arange(max(start, i - gve.buffer + 1), i + 1)
        away = [haversine_m(*p[start:i].mean(0), *p[j]) for j in buffer]
        slope = np.polyfit(t[buffer] - t[i], away, 1)[0] if np.ptp(t[buffer]) else -math.inf
        if slope > gve.alpha_mps * math.log(gve.beta / len(buffer)) or t[i] - t[i - 1] > gve.max_gap / SECOND:
            visits.append((start, i - 1))
            start = i
    return [(a, b) for a, b in [*visits, (start, len(t) - 1)] if t[b] > t[a]]


def plain_sta(fixes, sta):
    p, n, h = points(fixes)[1], sta.buffer, sta.buffer // 2
    means = [p[max(0, i - n) : i + 1].mean(0) for i in range(len(p))]
    s = [0, *(haversine_m(*means[i - 1], *means[i]) for i in range(1, len(p)))]
    runs = [[]]
    for i in range(n, len(p)):
        if ((h - 1) * sum(s[i - h : i + 1]) + (h + 1) * s[i - h + 1]) / (h * (h + 1)) >= sta.threshold_m:
            runs.append([])
        runs[-1].append(i - n + h)
    return [(run[0], run[-1]) for run in runs if len(run) > n]


def plain_cbsmot(fixes, cbsmot):
    t, p = points(fixes)
    steps = np.array([haversine_m(*p[i], *p[i + 1]) for i in range(len(p) - 1)])
    eps = max(NormalDist(steps.mean(), steps.std()).inv_cdf(cbsmot.area), cbsmot.min_eps_m)
    along = np.r_[0, steps.cumsum()]
    core = np.array([np.ptp(t[abs(along - here) <= eps]) >= cbsmot.min_duration / SECOND for here in along])
    pieces = np.split(np.arange(len(t)), np.flatnonzero(steps > eps) + 1)
    return [(piece[0], piece[-1]) for piece in pieces if core[piece].any()]


@pytest.mark.parametrize(
    ("detector", "twin"),
    [
        (GVE(5, 0.5, 20, 10 * SECOND), plain_gve),
        (GVE(2, 0.3, 9, 99 * SECOND), plain_gve),
        (STA(2, 0.5), plain_sta),
        (STA(7, 1.0), plain_sta),
        (CBSMoT(0.4, 8 * SECOND), plain_cbsmot),
        (CBSMoT(0.01, 4 * SECOND), plain_cbsmot),
    ],
)
def test_kernels_agree_with_their_definitions(detector, twin):
    for seed in range(6):
        assert rows(detector, wander(seed)) == twin(wander(seed), detector) != []


@pytest.mark.parametrize(
    ("detector", "visit"), [(GVE(5, 0.5, 20), (4, 15)), (STA(2, 0.5), (5, 14)), (STA(4, 1.0), (7, 14))]
)
def test_the_worked_example(detector, visit):
    assert rows(detector, northwards([0, 10, 20, 30, *[40] * 12, *range(50, 101, 10)])) == [visit]


def test_all_runs_of_thomasons_code_are_reproduced_index_for_index(data):
    def gve(buffer, alpha, beta, minutes):
        return GVE(buffer, alpha, beta, minutes and timedelta(minutes=minutes))

    runs = 0
    for name, build in (("gve", gve), ("sta", STA)):
        visits = pl.read_csv(data / "visits" / f"{name}_visits.csv", infer_schema_length=None)
        for (trace, *parameters), run in visits.group_by(visits.columns[: visits.columns.index("visit")]):
            fixes = frame(*pl.read_csv(data / "visits" / f"trace_{trace}.csv").drop("index"))
            assert rows(build(*parameters), fixes) == run.select("first_index", "last_index").rows()
            runs += 1
    assert runs == 24


@pytest.mark.parametrize("detector", DETECTORS)
def test_each_vehicle_depends_on_its_own_fixes_alone(detector):
    parts = [wander(seed, f"v{seed}").head(size) for seed, size in enumerate([1, 200, 2, 3, 240, 1])]
    offsets = np.cumsum([0, *map(len, parts)])
    alone = [(a + low, b + low) for low, part in zip(offsets, parts, strict=False) for a, b in rows(detector, part)]
    assert rows(detector, pl.concat(parts)) == alone


@pytest.mark.parametrize("detector", DETECTORS)
def test_no_fixes_give_no_halts(detector):
    assert rows(detector, wander(0).clear()) == []


def test_cbsmot_keeps_a_journey_whose_quantile_is_negative():
    fixes = Track().drive(1).stand(30).drive(1).fixes(1, noise_m=0)
    assert rows(CBSMoT(area=0.1), fixes) == [(60, 1860)]


@pytest.mark.parametrize(("needed_s", "halts"), [(10, [(2, 21), (22, 41)]), (30, [(2, 41)])])
def test_a_known_site_has_a_halt_of_its_own_if_the_vehicle_stays_long_enough(needed_s, halts):
    fixes = northwards([-200, -100, *[0] * 20, *[0.9] * 20, 100, 200])
    near = KnownSite(50 + 20.5 / METRES_PER_DEGREE, 10, 20, needed_s * SECOND)
    nearer_but_too_small = KnownSite(50 + 5 / METRES_PER_DEGREE, 10, 1, SECOND)
    assert rows(CBSMoT(sites=(nearer_but_too_small, near)), fixes) == halts


@pytest.mark.parametrize(("within_s", "count"), [(0, 2), (3, 2), (4, 1)])
def test_halts_less_than_the_threshold_apart_are_merged(within_s, count):
    found = rows(Merged(GVE(), within_s * SECOND), northwards([*[0] * 10, 30, 60, *[90] * 10]))
    assert (len(found), found[0][0], found[-1][1]) == (count, 0, 21)


@pytest.mark.parametrize(
    "detector", [GVE(buffer=1), GVE(beta=5), GVE(max_gap=5), STA(2.5), STA(4, 0), CBSMoT(1), Merged(STA(), 5)]
)
def test_senseless_parameters_are_refused(detector):
    with pytest.raises(WaystopError):
        rows(detector, wander(0))
