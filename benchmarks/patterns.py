"""Accuracy of the pattern models on the survey diaries: python benchmarks/patterns.py [PART...]

The parts are errors, deviance, synthesis, day_types and places. All are run by default.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from peers import peer_python
from sklearn.metrics.cluster import adjusted_rand_score, contingency_matrix

import waystop

DATA = Path(__file__).parents[2] / "shared" / "data"
SAMPLES = 5


def survey(name):
    """Training and test slots of the freight or residents survey."""
    train, test = (next((DATA / "diaries").glob(f"{name}-{part}.*")) for part in ("train", "test"))
    slots = waystop.to_slots(train)
    return slots, waystop.to_slots(test, like=slots.layout)


def binary_matrix(name):
    return pl.read_csv(DATA / "logistic-pca" / f"{name}.csv.gz", has_header=False).cast(pl.Float64).to_numpy()


def ask_peer(job, requirements, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "arrays.npz", **arrays)
        script = Path(__file__).with_name("pattern_peers.py")
        return json.loads(subprocess.check_output([peer_python(*requirements), script, job, path]))


def wrong_slots(model, test):
    return (model.rebuild(test).grid != test.grid).mean()


def errors():
    print(f"\nWrong slots on the test days\n{'':<16}{'PCA':>8}{'paper AE':>10}{'AE':>8}")
    for name, k in (("freight", 25), ("residents", 25), ("freight", 8)):
        train, test = survey(name)
        models = waystop.PCA(k), waystop.PaperAutoencoder(k), waystop.Autoencoder(k)
        shares = [wrong_slots(model.fit(train), test) for model in models]
        print("{:<10}K={:<4}{:>8.2%}{:>10.2%}{:>8.2%}".format(name, k, *shares))


def deviance():
    print(f"\nDeviance explained by logistic PCA\n{'':<18}{'k':>3}{'m':>3}{'R':>9}{'waystop':>9}")
    for name, k, m, expected, *_ in pl.read_csv(DATA / "logistic-pca" / "expected.csv").rows():
        explained = waystop.LogisticPCA(k, m).fit(binary_matrix(name)).deviance_explained_
        print(f"{name:<18}{k:>3}{m:>3}{expected:>9.4f}{explained:>9.4f}")


def synthesis():
    train, test = survey("freight")
    models = {"paper VAE": waystop.PaperVAE().fit(train), "VAE": waystop.VAE().fit(train)}
    sets = {"real test days": test}
    sets |= {f"{name} {seed}": m.sample(len(test), seed=seed) for name, m in models.items() for seed in range(SAMPLES)}
    found = ask_peer("distances", ["acteval==0.2.0"], train=train.grid, **{n: days.grid for n, days in sets.items()})
    known = {day.tobytes() for day in train.grid}
    print(f"\n{len(test)} freight days, by seed\n{'':<16}participation  timing  transitions  no travel  copies")
    for name, days in sets.items():
        copies = np.mean([day.tobytes() in known for day in days.grid])
        print("{:<16}{:>13.3f}{:>8.4f}{:>13.4f}{:>11.1%}{:>8.1%}".format(name, *found[name], no_travel(days), copies))
    print("Wrong slots at K=8:", ", ".join(f"{name} {wrong_slots(m, test):.2%}" for name, m in models.items()))


def no_travel(days):
    """The share of days on which the activity changes without travel. The survey lacks each day's last trip."""
    travel, off_shift = map(days.layout.labels.index, ("travel", "off_shift"))
    before, after = days.grid[:, :-1], days.grid[:, 1:]
    return ((before != after) & (before != travel) & (after != travel) & (after != off_shift)).any(axis=1).mean()


def day_types():
    print("\nDay types against the kinds planted in simulated fleets (18 vehicles, 14 days)")
    for seed in range(20, 25):
        fleet = waystop.simulate(seed=seed)
        true = waystop.find_patterns(fleet.diary).codes
        found = waystop.run(fleet.fixes).patterns.codes.join(true["vehicle", "date", "day_kind"], ["vehicle", "date"])
        for source, days in (("true diary", true), ("telemetry", found)):
            kinds, types = days["day_kind"], days["day_type"]
            purity = contingency_matrix(kinds, types).max(axis=0).sum() / len(days)
            agreement = f"purity {purity:.2f}, adjusted Rand index {adjusted_rand_score(kinds, types):.2f}"
            print(f"{source:<12}{kinds.n_unique()} kinds, {types.n_unique()} types, {agreement}")


def places():
    diary = waystop.run(DATA / "stops" / "taxis" / "fixes.parquet").diary
    print("\nWrong slots on held-out taxis, K=25")
    for where in (None, "place"):
        slots = waystop.to_slots(diary, where=where)
        found = waystop.find_patterns(slots, rivals=[waystop.Autoencoder()])
        shares = ", ".join(f"{name} {share:.2%}" for name, share in found.comparison["method", "wrong_slots"].rows())
        print(f"where={where} ({len(slots)} days, {len(slots.layout.labels)} labels): {shares}")


def main(*parts):
    """Run the parts named on the command line, or all."""
    if not DATA.is_dir():
        sys.exit("Skipped: this needs the third-party data in ../shared/data.")
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()


if __name__ == "__main__":
    main(errors, deviance, synthesis, day_types, places)
