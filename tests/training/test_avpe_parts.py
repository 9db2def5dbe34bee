from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from tracks import Track

import waystop
from waystop.cleaning.clean import to_tracks
from waystop.halts.detector import Spans
from waystop.training.avpe.annealing import dice_scorer
from waystop.training.avpe.classifiers import fit_forest, fit_svm
from waystop.training.avpe.selection import folds_of, journeys_of, knee


@pytest.fixture(scope="module")
def fleet():
    return waystop.simulate(3, 1, interval=timedelta(seconds=2.5), seed=4)


def test_a_fix_lasts_a_minute_however_long_the_silence():
    fixes = Track().drive(1).stand(10 * 365 * 1440 / 100, silent=True).drive(1).fixes(20)
    seconds = waystop.align(fixes)["time"].dt.epoch("s")
    assert seconds.diff().drop_nulls().filter(seconds.diff().drop_nulls() != 1).len() == 1
    assert len(seconds) == 40 + 61 + 61


def test_a_bus_value_expires_after_three_seconds_unless_it_is_sent_on_change():
    fixes = Track().drive(1).fixes(1)
    rows = waystop.align(
        fixes.with_columns(
            engine_rpm=pl.Series([800.0] * 10 + [None] * 51),
            door_open=pl.Series([None, True, *[None] * 38, False, *[None] * 20]),
        )
    )
    assert rows["engine_rpm"].to_list() == [800] * 13 + [None] * 48
    assert rows["door_open"].to_list() == [None] + [True] * 39 + [False] * 21


def test_a_value_never_passes_to_the_next_vehicle():
    fixes = pl.concat([Track("a").drive(1, pto=True).fixes(), Track("b").drive(1).fixes()], how="diagonal")
    assert waystop.align(fixes).group_by("vehicle").agg(pl.col("pto").count()).sort("vehicle").rows() == [
        ("a", 61),
        ("b", 0),
    ]


def test_features_are_statistics_of_the_aligned_rows(fleet):
    fixes = fleet.fixes.with_columns(pl.col("time").dt.truncate("1s"))
    rows, halts = waystop.align(fixes), waystop.halt_features(fixes)
    rpm, belt = pl.col("engine_rpm").drop_nulls(), pl.col("seatbelt_driver").drop_nulls().cast(float)
    plain = {
        "engine_rpm_min": rpm.min(),
        "engine_rpm_max": rpm.max(),
        "engine_rpm_range": rpm.max() - rpm.min(),
        "engine_rpm_mean": rpm.mean(),
        "engine_rpm_time_above_mean": (rpm > rpm.mean()).sum(),
        "engine_rpm_std": rpm.std(ddof=0),
        "engine_rpm_derivative": rpm.diff().mean(),
        "gear=P_mean": (pl.col("gear") == "P").mean(),
        "seatbelt_driver_delta": belt.last() - belt.first(),
    }
    for halt in halts.drop_nulls().gather_every(len(halts) // 60).rows(named=True):
        inside = rows.filter(pl.col("time").is_between(halt["start"], halt["end"]), vehicle=halt["vehicle"])
        assert [halt[name] for name in plain] == pytest.approx(inside.select(**plain).row(0))
    assert not {"door_open_std", "door_open_delta", "gps_speed_mps_mean"} & set(halts.columns)


def test_dice_counts_the_rows_in_halts_and_the_rows_that_are_not_driving():
    fixes = Track().drive(1).stand(2).drive(1).fixes(1, noise_m=0)
    label = {"vehicle": "v1", "start": fixes["time"][30], "end": fixes["time"][129], "activity": "parked"}
    dice = dice_scorer(to_tracks(fixes), waystop.read_labels(pl.DataFrame([label])))
    assert dice(waystop.CBSMoT()) == pytest.approx(2 * 70 / (100 + 121))


@pytest.mark.parametrize(
    ("name", "usual"), [("gve", waystop.GVE()), ("sta", waystop.STA()), ("cbsmot", waystop.CBSMoT())]
)
def test_annealing_beats_the_usual_parameters(fleet, name, usual):
    dice = dice_scorer(to_tracks(fleet.fixes), fleet.labels)
    assert dice(waystop.anneal(fleet.fixes, fleet.labels, name)) > dice(usual)


def test_mrmr_prefers_new_information_to_a_copy_and_ranks_constants_last():
    random = np.random.default_rng(0)
    strong, weak, noise = random.normal(size=(3, 3000))
    ranking = waystop.mrmr(np.c_[np.ones(3000), noise, strong, 2 * strong, weak], 2 * strong + weak > 0)
    assert ranking == [2, 4, 1, 3, 0]


def test_mrmr_sees_a_feature_that_is_nearly_always_the_same():
    rare = np.r_[np.arange(20), np.full(980, 50)]
    assert waystop.mrmr(np.c_[np.arange(1000) % 7, rare], rare < 50)[0] == 1


def test_folds_keep_journeys_whole():
    day = Track().drive(5).stand(60).drive(5).drive(60, silent=True).drive(5).fixes(60)
    tracks = to_tracks(pl.concat([day, day.with_columns(vehicle=pl.lit("v2"))]))
    spans = Spans.of_rows(tracks, np.array([1, 5, 66, 68, 72, 78]), np.array([2, 65, 67, 69, 73, 79]))
    assert journeys_of(tracks, spans).tolist() == [0, 0, 1, 1, 2, 3]
    folds = folds_of(np.arange(300) // 10, seed=0).reshape(30, 10)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:, 0]).tolist() == [3] * 10


@pytest.mark.parametrize(
    ("auc", "count"), [([0.6, 0.8, 0.95, 0.951, 0.95, 0.952, 0.953], 3), ([0.9] * 5, 1), ([0.7], 1)]
)
def test_kneedle_stops_where_features_stop_paying(auc, count):
    assert knee(dict(enumerate(auc, 1))) == count


@pytest.fixture(scope="module")
def blobs():
    random = np.random.default_rng(0)
    classes = random.choice([0, 1, 3], 900)
    return (random.normal(size=(4, 5))[classes] + random.normal(size=(900, 5))) * [1, 10, 100, 0.1, 1] + 7, classes


def test_the_forest_predicts_as_scikit_learn_does(blobs):
    features, classes = blobs
    theirs = RandomForestClassifier(10, criterion="entropy", max_features=3, random_state=1).fit(features, classes)
    ours = fit_forest(features, classes, 4, seed=1, trees=10)[0].predict(features + 0.3)
    assert ours[:, [0, 1, 3]] == pytest.approx(theirs.predict_proba(features + 0.3), abs=1e-6)


@pytest.mark.parametrize("highest", [1, 3])
def test_the_svm_decides_as_libsvm_does_on_scaled_features(blobs, highest):
    features, classes = blobs[0], blobs[1].clip(0, highest)
    scaled = (features - features.min(axis=0)) / np.ptp(features, axis=0)
    ours = fit_svm(features, classes, 4, seed=0)[0].predict(features).argmax(axis=1)
    assert np.mean(ours == SVC(kernel="linear").fit(scaled, classes).predict(scaled)) > 0.97
