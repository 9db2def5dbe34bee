"""Accuracy of stops beside a tuned peer and the paper's recipe: python benchmarks/stops.py [PART...]

The parts are trained, robustness, built_in and simulated. All are run by default. Needs ../shared/data/stops.
"""

import sys
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
from peers import FASTMOB, HERE, STOPS, WORK, header, measure, peer_python, row

import waystop
from waystop.training.scores import score_stops

NO_DOOR = ("speed_mps", "steering_deg", "brake_bar", "halt_brake", "park_brake")
ALL = (*NO_DOOR, "door_open")
SIGNALS = {"GPS only": (), "signals without the door": NO_DOOR, "all signals": ALL}


@cache
def labelled(name):
    return waystop.read(STOPS / name / "fixes.parquet"), waystop.read_labels(STOPS / name / "truth.csv")


@cache
def model(name, signals, recipe):
    return waystop.train(*labelled(name), signals=signals, recipe=recipe)


def scores(model, name, signals, fixes=None):
    whole, labels = labelled(name)
    return waystop.evaluate(whole if fixes is None else fixes, labels, model=model, signals=signals).scores


@cache
def peer_f1(name):
    """F1 of fastmob's stay points, by setting."""
    fixes, labels = labelled(name)
    WORK.mkdir(exist_ok=True)
    fixes.write_parquet(WORK / "tuning.parquet")
    measure(peer_python(*FASTMOB), HERE / "contenders.py", "fastmob_grid", WORK / "tuning.parquet")
    stays = pl.read_parquet(WORK / "tuning.peer").cast(dict.fromkeys(("start", "end"), labels["start"].dtype))
    return {setting: score_stops(labels, found)["f1"] for (setting,), found in stays.group_by("setting")}


def trained():
    header("trained on", "scored on", "fastmob, tuned", "paper's recipe", "waystop")
    cases = [("zurich-train", title, "zurich-test") for title in SIGNALS]
    cases.insert(1, ("zurich-train", "GPS only", "helsinki"))
    for source, title, target in [*cases, ("couriers-train", "GPS only", "couriers-test")]:
        signals, tuning = SIGNALS[title], peer_f1(source)
        peer = "" if signals else f"{peer_f1(target)[max(sorted(tuning), key=tuning.get)]:.3f}"
        f1 = (scores(model(source, signals, recipe), target, signals)["f1"] for recipe in ("avpe", "default"))
        row(f"{source}, {title}", target, peer, *(f"{value:.3f}" for value in f1))


def alone(fixes):
    """Each journey moved to a longitude of its own, where no other can give it context."""
    return fixes.with_columns(pl.col("lon") + pl.col("vehicle").rank("dense"))


def calibration_error(model, name, signals):
    """The mean gap between confidence and accuracy, over ten bins of halts."""
    fixes, labels = labelled(name)
    halts = waystop.run(fixes.select("vehicle", "time", "lat", "lon", *signals), model=model).halts.with_row_index()
    halts = halts.with_columns(pl.col("start", "end").dt.convert_time_zone("UTC"))
    pairs = halts.join(labels.filter("purposeful"), on="vehicle", suffix="_true")
    overlap = pl.min_horizontal("end", "end_true") - pl.max_horizontal("start", "start_true")
    shorter = pl.min_horizontal(pl.col("end") - pl.col("start"), pl.col("end_true") - pl.col("start_true"))
    true = pairs.filter(2 * overlap >= shorter)["index"]
    halts = halts.with_columns(right=pl.col("index").is_in(true.implode()) == pl.col("purposeful"))
    bins = halts.group_by((pl.col("confidence") * 20).floor().alias("bin")).agg(
        gap=(pl.col("confidence") - pl.col("right")).sum()
    )
    return np.abs(bins["gap"].to_numpy()).sum() / len(halts)


def robustness():
    """F1 on zurich-test of the model that learned from all signals, as things are taken away."""
    full, fixes = model("zurich-train", ALL, "default"), labelled("zurich-test")[0]
    header("model of zurich-train, all signals", *SIGNALS)
    views = {"as recorded": fixes, "each journey alone": alone(fixes)}
    views |= {f"a fix every {step} s": fixes.gather_every(step) for step in (2, 5, 10)}
    for title, view in views.items():
        row(title, *(f"{scores(full, 'zurich-test', signals, view)['f1']:.3f}" for signals in SIGNALS.values()))
    row("calibration error", *(f"{calibration_error(full, 'zurich-test', each):.3f}" for each in SIGNALS.values()))
    taught = waystop.train(labelled("zurich-train")[0], label_from="door_open", signals=[])
    row("instead, `--label-from door_open --signals none`", f"{scores(taught, 'zurich-test', ())['f1']:.3f}", "", "")


def built_in():
    header("model", "scored on", "measure", "GPS only", "all signals")
    for name, target, score in [
        ("default", "couriers-test", "f1"),
        ("default", "zurich-test", "traffic_removed"),
        ("default", "helsinki", "traffic_removed"),
        ("default", "syracuse", "time_covered"),
        ("bus", "zurich-test", "f1"),
        ("bus", "helsinki", "f1"),
    ]:
        row(f"`{name}`", target, f"`{score}`", *(f"{scores(name, target, each)[score]:.3f}" for each in ([], None)))


def simulated():
    """Learn in one simulated town and score in another."""
    header("simulated", "recipe", "false stops removed", "true stops lost", "F1", "activity right")
    for title, classes, interval_s in (("cars, eight labels", ["car"], 1), ("trucks and vans", ["truck", "van"], 5)):
        home, away = (
            waystop.simulate(20, 7, interval=timedelta(seconds=interval_s), classes=classes, seed=seed)
            for seed in (1, 2)
        )
        for recipe in ("avpe", "default"):
            learned = waystop.train(home.fixes, home.labels, recipe=recipe)
            found = waystop.evaluate(away.fixes, away.labels, model=learned).scores
            row(title, recipe, *(f"{found[name]:.3f}" for name in ("false_removed", "true_lost", "f1", "accuracy")))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (trained, robustness, built_in, simulated)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown: {', '.join(unknown)}\n{__doc__}")
    for part in sys.argv[1:] or parts:
        parts[part]()
