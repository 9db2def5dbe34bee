"""Speed of the pattern models beside their peers: python benchmarks/pattern_speed.py [PART...]

The parts are pca, logistic_pca, autoencoder (several minutes) and memory. All are run by default.
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from patterns import DATA, ask_peer, binary_matrix, main, survey, wrong_slots
from peers import measure

import waystop

DAYS = 1_000_000


def timed(work, repeats):
    """The shortest time, and the result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def report(title, seconds, peer_name, peer, quantity, result):
    print(f"{title}: {seconds:.3f} s, {peer_name} {peer['seconds']:.3f} s, {peer['seconds'] / seconds:.1f}x")
    print(f"    {quantity}: {result:.6g}, {peer_name} {peer['result']:.6g}")


def pca():
    train, _ = survey("residents")
    seconds, model = timed(lambda: waystop.PCA(25).fit(train), repeats=3)
    peer = ask_peer("pca", ["scikit-learn"], train=train.grid)
    report("PCA, residents, K=25", seconds, "scikit-learn", peer, "variance", model.explained_variance_.sum())


def logistic_pca():
    matrix = binary_matrix("freight_travel")
    seconds, model = timed(lambda: waystop.LogisticPCA(16, m=8).fit(matrix), repeats=3)
    peer = ask_peer("logistic_pca", ["logisticpca==0.4.0"], matrix=matrix)
    report("Logistic PCA, freight travel", seconds, "logisticpca", peer, "deviance", model.deviance_explained_)


def autoencoder():
    """Our time includes importing JAX and compiling."""
    train, test = survey("residents")
    seconds, model = timed(lambda: waystop.PaperAutoencoder().fit(train), repeats=1)
    peer = ask_peer("autoencoder", ["torch==2.13.0", "numpy"], train=train.grid, test=test.grid)
    report("The paper's autoencoder, residents", seconds, "PyTorch", peer, "wrong slots", wrong_slots(model, test))


def memory():
    """All of `waystop patterns` on copies of the residents' days, each copy moved by some minutes."""
    days = pl.scan_parquet(DATA / "diaries" / "residents-train.parquet")
    copies = DAYS // days.select(pl.col("vehicle").n_unique()).collect().item() + 1
    moved = [
        days.with_columns(pl.col("start", "end") + pl.duration(days=n, minutes=n - copies // 2)) for n in range(copies)
    ]
    with tempfile.TemporaryDirectory() as folder:
        pl.concat(moved).sink_csv(diary := Path(folder) / "diary.csv")
        run = measure(sys.executable, "-m", "waystop", "patterns", diary, "-o", folder)
    print(f"{run.output.splitlines()[0]} {run.seconds:.0f} s, peak memory {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    main(memory, pca, logistic_pca, autoencoder)  # Memory is first: a child's peak is never below its parent's.
