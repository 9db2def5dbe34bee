import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from days import fleet

import waystop
from waystop import WaystopError, synthesize
from waystop.patterns.neural.balance import balanced_half
from waystop.patterns.registry import build_models
from waystop.pipeline.pattern_files import TABLES


def test_patterns_compares_methods_and_rebuilds_the_test_diary(command, tmp_path):
    fleet().write_csv(tmp_path / "train.csv")
    fleet(2, 2, seed=1).write_csv(tmp_path / "test.csv")
    methods = ["--method", "pca", "--method", "logistic-pca", "-k", 4, "--m", 8, "--slot-minutes", 30]
    printed = command("patterns", "train.csv", "--test", "test.csv", "-o", "out", *methods).stdout
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert [row["method"] for row in metrics["comparison"]] == ["most common activity", "pca", "logistic-pca"]
    assert f"{metrics['wrong_slots']:.2%}" in printed

    model = waystop.load_pattern_model(tmp_path / "out/model.waystop")
    test, rebuilt = (waystop.to_slots(tmp_path / f, like=model.layout_) for f in ("test.csv", "out/reconstruction.csv"))
    assert rebuilt.days.equals(test.days)
    assert (test.grid != rebuilt.grid).mean() == metrics["wrong_slots"]
    assert pl.read_csv(tmp_path / "out/codes.csv").shape == (60, 9)
    assert (tmp_path / "out/report.html").exists()
    assert {path.stem for path in (tmp_path / "out").glob("*.csv")} == set(TABLES)
    with pytest.raises(WaystopError, match="--method vae"):
        synthesize(tmp_path / "out/model.waystop", 5)


def test_all_means_four_methods_in_either_recipe():
    kinds = [[model.kind for model in build_models(["all"], recipe, {"seed": 1})] for recipe in ("default", "paper")]
    assert kinds[0] == ["pca", "logistic-pca", "autoencoder", "vae"]
    assert kinds[1] == ["pca", "logistic-pca", "paper-autoencoder", "paper-vae"]


@pytest.mark.parametrize(
    ("method", "parameters", "cause"),
    [("tsne", {}, "no method"), ("pca", {"m": 4}, "--m does not apply"), ("pca", {"variance": 90}, "share from 0")],
)
def test_options_that_cannot_be_used_are_refused(method, parameters, cause):
    with pytest.raises(WaystopError, match=cause):
        build_models([method], "default", parameters)


def test_without_jax_a_neural_method_names_the_install_command(monkeypatch, slots):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(WaystopError, match=r"pip install .*\[neural\]"):
        waystop.Autoencoder().fit(slots)


def test_the_defaults_and_a_saved_vae_need_no_heavy_library(vae, tmp_path):
    vae.save(tmp_path / "m")
    script = (
        "import sys, waystop; waystop.find_patterns(waystop.synthesize('m', 20));"
        "print({'jax', 'sklearn', 'scipy.optimize', 'scipy.spatial'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


def test_synthesize_writes_whole_days_of_the_kind_asked_for(vae, command, tmp_path):
    vae.save(tmp_path / "m")
    command("synthesize", "m", "-n", 100, "--given", "kind=van", "-o", "days.csv")
    days = waystop.to_slots(tmp_path / "days.csv", like=vae.layout_, max_unknown=0)
    assert (len(days), days.days["kind"].unique().to_list()) == (100, ["van"])
    assert days.matrix()["delivery"].any(axis=1).mean() > 0.95


def test_new_days_change_activity_only_as_real_days_do(vae):
    def changes(days):
        return set(days.select("activity", pl.col("activity").shift().over("vehicle", "kind").alias("before")).rows())

    made = synthesize(vae, 300).with_columns(kind=0)
    assert changes(made) <= changes(fleet(2, 1))
    assert 0.4 < made.filter(activity="pickup")["vehicle"].n_unique() / 300 < 0.6


def test_a_seed_repeats_the_days(vae):
    assert synthesize(vae, 7, seed=1).equals(synthesize(vae, 7, seed=1))
    assert not synthesize(vae, 7, seed=1).equals(synthesize(vae, 7, seed=2))


def test_an_unknown_attribute_is_answered_with_the_known_ones(vae):
    with pytest.raises(WaystopError, match="kind=truck, kind=van"):
        synthesize(vae, 5, given={"kind": "bus"})


def test_thinning_keeps_the_hours_of_each_activity(slots):
    halves = [balanced_half(slots.grid, 4, np.random.default_rng(seed)) for seed in range(10)]
    shares = np.array([np.bincount(half.ravel()) / half.size for half in halves])
    assert abs(shares - np.bincount(slots.grid.ravel()) / slots.grid.size).max() < 0.007
