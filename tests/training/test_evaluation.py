import json
import re
import runpy
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import waystop
from waystop.cli import app
from waystop.core.schema import LABELS, SECOND_US, conform
from waystop.pipeline.stages import find_activities
from waystop.training.scores import score_stops, weighted_auc

FOREST = Path(__file__).parents[1] / "fixtures" / "format-1" / "avpe-forest.waystop"


def spans(*rows, purposeful=True, vehicle="v"):
    table = pl.DataFrame(list(rows), {"start": int, "end": int}, orient="row") * SECOND_US
    return conform(table.with_columns(vehicle=pl.lit(vehicle), activity=None, purposeful=purposeful), LABELS)


@pytest.mark.parametrize(
    ("found", "matched", "false"),
    [
        ([(100, 110)], 1, 0),
        ([(113, 120)], 1, 0),
        ([(114, 120)], 0, 1),
        ([(100, 160)], 1, 0),
        ([(100, 161)], 0, 1),
        ([(100, 104), (105, 110)], 1, 1),
        ([], 0, 0),
    ],
)
def test_a_stop_matches_once_if_it_is_near_and_of_like_length(found, matched, false):
    scores = score_stops(spans((100, 110)), spans(*found))
    assert (scores["matched"], scores["false"]) == (matched, false)


@pytest.mark.parametrize("seed", range(10))
def test_scores_are_those_of_the_reference_scorer(data, seed, tmp_path):
    random = np.random.default_rng(seed)

    def draw(vehicles):
        edges = random.choice([0, 1, 3, 4, 10, 40, 200], (len(vehicles), 80)).cumsum(axis=1).reshape(-1, 40, 2)
        return pl.concat(spans(*rows, vehicle=name) for name, rows in zip(vehicles, edges.tolist(), strict=True))

    labels, found = draw("abc").with_columns(purposeful=random.random(120) < 0.6), draw("bcd")
    labels.write_csv(tmp_path / "labels.csv")
    found.write_csv(tmp_path / "found.csv")
    scorer = runpy.run_path(data.parent / "score_stops.py")
    true, traffic = (scorer["load"](tmp_path / "labels.csv", purposeful) for purposeful in (True, False))
    reference = scorer["score"](true, traffic, scorer["load"](tmp_path / "found.csv"))
    ours = score_stops(labels, found.sample(fraction=1, shuffle=True, seed=seed))
    assert {name: round(ours[name], 4) for name in reference} == reference


def test_auc_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    classes = random.choice(3, 500, p=[0.7, 0.2, 0.1])
    chances = random.multinomial(6, np.eye(3)[classes] * 0.1 + 0.3) / 6
    expected = roc_auc_score(classes, chances, multi_class="ovr", average="weighted")
    assert weighted_auc(classes, chances) == pytest.approx(expected)


@pytest.fixture(scope="module")
def fleet():
    return waystop.simulate(3, 2, interval=timedelta(seconds=5), classes=["car"], seed=7)


def test_the_gain_is_counted_against_the_bare_detector(fleet):
    result = waystop.evaluate(fleet.fixes, fleet.labels, model=FOREST)
    halts = find_activities(fleet.fixes, model=FOREST).halts
    bare, kept = score_stops(fleet.labels, halts), score_stops(fleet.labels, halts.filter("purposeful"))
    assert result.scores["false_removed"] == round(1 - kept["false"] / bare["false"], 4)
    assert result.scores["true_lost"] == round(1 - kept["matched"] / bare["matched"], 4)
    right = result.confusion.filter(pl.col("label") == pl.col("activity"))["halts"].sum()
    assert result.scores["accuracy"] == round(right / result.confusion["halts"].sum(), 4)


def test_activities_that_the_model_does_not_know_get_no_auc_of_their_own(fleet):
    renamed = fleet.labels.with_columns(activity="my " + pl.col("activity"))
    ours, theirs = (waystop.evaluate(fleet.fixes, labels, model=FOREST).scores for labels in (renamed, fleet.labels))
    assert (ours["auc"], ours["stop_auc"], ours["f1"]) == (None, theirs["stop_auc"], theirs["f1"])


def test_the_commands_train_evaluate_and_compare(fleet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fleet.write(".")

    def command(name, options):
        line = f"{name} fixes.parquet --labels labels.csv --signals gear {options}"
        done = CliRunner().invoke(app, line, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    command("train", "--recipe avpe --classifier svm -o model")
    scores = json.loads(command("evaluate", "--model model --json"))
    assert scores["true"] == fleet.labels["purposeful"].sum()
    assert all(name.startswith(("gps_speed", "gear=")) for name in scores["features"])
    assert re.search(rf"f1 +{scores['f1']}\n.*predicted +.*traffic", command("evaluate", "--model model"), re.DOTALL)
    table = pl.read_csv(command("evaluate", "--compare --detector sta --classifier svm --merge 0 --merge 20").encode())
    assert table["merge_s"].to_list() == [0, 20]
    assert 0 < table["true"][0] < scores["true"]
    with pytest.raises(waystop.WaystopError, match=r"labels\.csv: this file is an input"):
        command("train", "-o labels.csv")
