"""Rebuild the built-in models from the `train` sets in ../shared/data/stops and from the simulator."""

import argparse
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

import waystop
from waystop.activities.boosted.motion import NAMES
from waystop.activities.registry import BUILT_IN
from waystop.cleaning.clean import to_tracks
from waystop.core.schema import FIXES, LABELS, conform
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.reading.labels import read_labels
from waystop.training.boosted.boosting import Boosting
from waystop.training.boosted.lessons import Lesson, lesson, lessons
from waystop.training.boosted.recipe import fit, train_boosted
from waystop.training.boosted.views import with_noise

STOPS = Path(__file__).parents[2] / "shared" / "data" / "stops"
GPS = ["vehicle", "time", "lat", "lon"]
# Other seeds are kept for tests and benchmarks. Each town is seen at one interval: seconds, vehicles and days.
TOWNS = {1001: (1, 9, 2), 1002: (2, 9, 2), 1003: (5, 18, 3), 1004: (10, 24, 4), 1005: (20, 24, 5), 1006: (30, 30, 6),
         1007: (60, 45, 8), 1008: (120, 45, 8), 1009: (300, 45, 8), 1010: (900, 30, 8)}  # fmt: skip


def real(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    return pl.read_parquet(STOPS / name / "fixes.parquet"), read_labels(STOPS / name / "truth.csv")


def plain(view: Lesson, weight: float, unsure: pl.Expr | None = None) -> Lesson:
    """A lesson with no names but stop and traffic, which is all that GPS shows. Unsure pieces are not learned from."""
    name = pl.when("purposeful").then(pl.lit("stop")).when(~pl.col("purposeful")).then(pl.lit("traffic"))
    pieces = view.pieces.with_columns(activity=name if unsure is None else pl.when(~unsure).then(name))
    return replace(view, pieces=pieces, weight=view.weight * weight)


def without_layout(view: Lesson, random: np.random.Generator) -> Lesson:
    """Simulated stops lie off the street, and real ones often do not. Shuffling the turns keeps that unlearned."""
    features = view.features.copy()
    layout = [column for column, name in enumerate(NAMES) if re.search("bend|turn|sideways", name)]
    features[:, layout] = random.permutation(features[:, layout])
    return replace(view, features=features)


def crawl(number: int, random: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A straight road with a stop at the kerb and a long jam, slower than any that the simulator has."""
    hop_m, wait_s = random.uniform(6, 40), random.uniform(15, 80)
    jam = [(wait_s * random.uniform(0.7, 1.4), 0), (hop_m / (pace := random.uniform(1, 3)), pace)]
    speed = random.uniform(7, 20)
    legs = [(900, speed), (random.uniform(200, 900), 0), (900, speed), *jam * random.integers(4, 30), (900, speed)]
    seconds, metres = np.cumsum([(0, 0), *((lasted, lasted * pace) for lasted, pace in legs)], axis=0).T
    at = np.arange(0, seconds[-1], random.choice([1, 2, 5, 10, 15, 30, 60, 120, 180, 240]))
    noise = random.normal(0, random.uniform(0, 2.4) ** 2, (2, len(at)))
    east, north = (noise[0] + np.interp(at, seconds, metres)) / METRES_PER_DEGREE, noise[1] / METRES_PER_DEGREE
    vehicle = pl.lit(f"crawl-{number:03}")
    fixes = pl.select(vehicle=vehicle, time=(at * 1e6).astype(int), lat=north + number / 100, lon=east + 1)
    start, end = (seconds[[[1, 3], [2, -2]]] * 1e6).astype(int)
    labels = pl.select(vehicle=vehicle, start=start, end=end, activity=pl.Series(["stop", "traffic"]))
    return conform(fixes, FIXES), conform(labels.with_columns(purposeful=pl.col("activity") == "stop"), LABELS)


def default_lessons(random: np.random.Generator):
    # Walking is what marks these stops. Thinned or held fixes hide it, and the rounds have next to no traffic,
    # so such views would teach that any standstill is a stop.
    fixes, labels = real("couriers-train")
    tracks = to_tracks(fixes)
    yield plain(lesson(tracks, labels, ()), 1.5)
    yield plain(lesson(with_noise(tracks, random), labels, ()), 0.5)
    # Buses show what real traffic looks like. Their own stops are left out, unless longer than a light's cycle.
    fixes, labels = real("zurich-train")
    brief = pl.col("purposeful") & (pl.col("duration") < 120)
    for view in lessons(to_tracks(fixes[GPS]), labels, (), random):
        yield plain(view, 1.0 if view.pieces["interval"].median() < 10 else 5.0, unsure=brief)
    fixes, labels = map(pl.concat, zip(*(crawl(number, random) for number in range(600)), strict=True))
    yield plain(lesson(to_tracks(fixes), labels, ()), 0.7)
    for seed, (interval_s, vehicles, days) in TOWNS.items():
        town = waystop.simulate(vehicles, days, interval=timedelta(seconds=interval_s), seed=seed)
        tracks = to_tracks(town.fixes[GPS])
        for seen in (tracks, with_noise(tracks, random)):
            yield plain(without_layout(lesson(seen, town.labels, ()), random), 0.5)


def build_default():
    # Smaller than a trained model, since every run of every fleet pays for its size.
    sizes = Boosting(rounds=100, leaves=32, rate=0.2), Boosting(rounds=60, leaves=24, rate=0.2)
    model = fit(list(default_lessons(np.random.default_rng(0))), (), min_stop_s=8, seed=0, sizes=sizes)
    return replace(model, uses_signs=True)


def build_bus():
    return replace(train_boosted(*real("zurich-train"), seed=0), uses_signs=True)


if __name__ == "__main__":
    builders = {"default": build_default, "bus": build_bus}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(builders))
    only = parser.parse_args().only
    for name in [only] if only else builders:
        builders[name]().save(BUILT_IN[name])
