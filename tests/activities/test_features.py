"""The kernels behind the features, each against a plain twin."""

import numpy as np
import polars as pl
import pytest
from tracks import Track

from waystop.activities import signals
from waystop.activities.boosted import context, motion, returns, sequence
from waystop.cleaning.clean import to_tracks
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.halts.detector import Spans
from waystop.halts.passes import count_passes, passes_near
from waystop.halts.survey import centres


@pytest.fixture(params=range(3))
def scene(request):
    """A wandering track on the equator, in metres and seconds too, and some spans of it."""
    random, track = np.random.default_rng(request.param), Track(lat=0, lon=10)
    for _ in range(60):
        track.drive(random.uniform(0.2, 1), random.choice([0, 1, 9]), random.uniform(0, 180), load=random.normal())
    tracks = to_tracks(track.fixes(2, noise_m=0.5))
    first = np.arange(250, len(tracks) - 250, 37)
    spans = Spans.of_rows(tracks, first, first + 12)
    metres = np.c_[tracks.lon - 10, tracks.lat] * METRES_PER_DEGREE
    return tracks, spans, metres, (tracks.time - tracks.time[0]) / 1e6


def test_centres_are_means_over_time(scene):
    tracks, spans, _, time = scene
    rows = [slice(first, last + 1) for first, last in zip(spans.first, spans.last, strict=True)]
    plain = [np.trapezoid(tracks.lon[row], time[row]) / np.ptp(time[row]) for row in rows]
    np.testing.assert_allclose(centres(tracks, spans)[1], plain, atol=1e-10, rtol=0)


def test_motion_features(scene):
    tracks, spans, metres, time = scene
    lat, lon = centres(tracks, spans)
    found = dict(zip(motion.NAMES, motion.motion_features(tracks, spans, lat, lon)[0].T, strict=True))
    centre = np.c_[lon - 10, lat] * METRES_PER_DEGREE
    path = np.r_[0, np.cumsum(np.hypot(*np.diff(metres, axis=0).T))]
    plain = {
        "path_speed": (path[spans.last] - path[spans.first]) / 24,
        "net_distance": np.hypot(*(metres[spans.last] - metres[spans.first]).T),
    }
    for side, edge, way in (("before", spans.first, -1), ("after", spans.last, 1)):
        for window in (4, 25, 150):
            then = time[edge] + way * window
            there = np.c_[np.interp(then, time, metres[:, 0]), np.interp(then, time, metres[:, 1])]
            plain[f"{side}_distance_{window}s"] = np.hypot(*(there - centre).T)
            plain[f"{side}_path_speed_{window}s"] = np.abs(np.interp(then, time, path) - path[edge]) / window
    marks = np.ceil(np.array(returns.MARKS_S) / 2).astype(int)
    before, after = metres[spans.first[:, None] - marks], metres[spans.last[:, None] + marks]
    plain["separation_3_to_120s"] = np.linalg.norm(before[:, None] - after[:, :, None], axis=3).min(axis=(1, 2))
    plain["back_at_start_3_to_30s"] = np.linalg.norm(after[:, :6] - metres[spans.first, None], axis=2).min(axis=1)
    for name, expected in plain.items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-3, atol=1e-3, err_msg=name)
    beyond = [np.hypot(*(metres[last + 1 :] - spot).T) >= 60 for last, spot in zip(spans.last, centre, strict=True)]
    np.testing.assert_allclose(found["after_time_to_60m"], [2 * far.argmax() + 1 for far in beyond], atol=1.01)


def test_signal_features(scene):
    tracks, spans, _, _ = scene
    load = tracks.signal("load")
    found = signals.signal_features(tracks, spans, (signals.Channel("load"), signals.Channel("absent")))
    for row, first, last in zip(found, spans.first, spans.last, strict=True):
        plain = {
            "mean": load[first:last].mean(),
            "max": load[first:last].max(),
            "before_min": load[first - 6 : first].min(),
            "after_mean": load[last : last + 6].mean(),
            "start-6s": load[first - 3],
            "end+3s": load[last + 2],
        }
        assert {name: row[signals.MEASURES.index(name)] for name in plain} == pytest.approx(plain, abs=1e-6)
    assert np.isnan(found[:, len(signals.MEASURES) :]).all()


def test_place_features():
    random = np.random.default_rng(0)
    metres, angle = random.uniform(0, 150, (400, 2)), random.uniform(0, 2 * np.pi, 400)
    halts = pl.DataFrame({"lon": metres[:, 0], "lat": metres[:, 1]}).select(
        pl.all() / METRES_PER_DEGREE,
        east=np.sin(angle),
        north=np.cos(angle),
        logit=random.normal(size=400),
        duration=random.uniform(3, 60, 400),
        start=np.arange(400),
        standing=True,
    )
    no_passes = pl.DataFrame(schema={"key": pl.Int64, "passes": pl.UInt32})
    found = dict(zip(context.NAMES, context.Fleet(halts, no_passes).features(halts).T, strict=True))
    apart = np.hypot(*(metres[:, None] - metres).T)
    near = (apart > 0) & (apart <= 30) & (np.cos(angle[:, None] - angle) >= 0.6)
    np.testing.assert_array_equal(found["place_halts_30m"], near.sum(axis=1))
    belief, duration = 1 / (1 + np.exp(-halts["logit"].to_numpy())), np.log1p(halts["duration"].to_numpy())
    along = np.einsum("ijk,ik->ij", metres - metres[:, None], np.c_[np.sin(angle), np.cos(angle)])
    opposite = (apart <= context.REACH_M) & (np.cos(angle[:, None] - angle) <= -0.6)
    plain = {
        "place_belief_30m": near @ belief / near.sum(axis=1),
        "place_spread_30m": [duration[row].std() for row in near],
        "place_scatter_30m": [offsets[row].std() for offsets, row in zip(along, near, strict=True)],
        "place_opposite": opposite @ belief,
        "against_stops": duration - np.average(duration, weights=belief),
    }
    for name, expected in plain.items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-3, atol=0.02, err_msg=name)


def test_sequence_features():
    random = np.random.default_rng(0)
    start, driven, logit = np.arange(50) * 20, np.cumsum(random.uniform(0, 40, 50)), random.normal(size=50)
    times = {name: pl.from_epoch(pl.Series(at)) for name, at in (("start", start), ("end", start + 12))}
    pieces = pl.DataFrame({**times, "driven_m": driven, "logit": logit, "vehicle": "v", "touches": False})
    found = dict(zip(sequence.NAMES, sequence.sequence_features(pieces.with_columns(standing=True)).T, strict=True))
    belief, ahead = 1 / (1 + np.exp(-logit)), driven - driven[:, None]
    np.testing.assert_allclose(found["before_belief"], np.r_[np.nan, belief[:-1]], rtol=1e-6)
    np.testing.assert_allclose(found["after_gap"], np.r_[np.full(49, 8), np.nan])
    np.testing.assert_allclose(found["after_rival_100m"], (((ahead >= 30) & (ahead < 100)) * belief).max(axis=1), 1e-6)


def test_passes_are_counted_by_direction():
    fleet = [Track(f"east{n}").drive(2).fixes(1, 0.2, seed=n) for n in range(5)]
    fleet += [Track(f"west{n}", lon=13.42).drive(2, heading=270).fixes(5, 0.2, seed=n) for n in range(2)]
    tracks = to_tracks(pl.concat(fleet))
    passes = count_passes(tracks, Spans.of_rows(tracks, np.empty(0, int), np.empty(0, int)))
    counts = passes_near(passes, *np.array([[52.5], [13.41], [1.0], [0.0]]))
    assert counts.tolist() == [[pytest.approx(5, abs=0.7), 0, pytest.approx(2, abs=0.7)]]
