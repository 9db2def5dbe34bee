"""How well days are rebuilt: the share of wrong slots, and the paper's error."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from waystop.core.arrays import Bools
from waystop.patterns.episodes import mean_day, to_episodes
from waystop.patterns.pca import PCA
from waystop.patterns.slots import Slots

BASELINE = "most common activity"

_CURVE_DAYS = 1000
_CURVE_KS = (1, 2, 3, 5, 8, 12, 18, 25, 35, 50, 65, 82, 100, 150, 250)


def split_by_vehicle(slots: Slots, seed: int) -> tuple[Slots, Slots, str]:
    """Days to fit on, a quarter to hold out, and the rule in words.

    A vehicle's days are alike, so they stay on one side if there are vehicles enough.
    """
    vehicle = slots.days["vehicle"].rank("dense").to_numpy() - 1
    held, unit = _quarter(int(vehicle.max()) + 1, seed)[vehicle], "vehicles"
    if held.mean() > 0.5:
        held, unit = _quarter(len(slots), seed), "days"
    return slots.take(~held), slots.take(held), f"a quarter of the {unit}, at random"


def _quarter(n: int, seed: int) -> Bools:
    return np.random.default_rng(seed).permutation(n) < max(1, round(n / 4))


def commonest(train: Slots, days: Slots) -> Slots:
    """The baseline for `days`: each slot's most common activity in `train`."""
    usual = mean_day(to_episodes(train.grid), train.layout).argmax(axis=0).astype(np.uint8)
    return Slots(days.layout, np.broadcast_to(usual, days.grid.shape), days.days)


def wrong_slots(days: Slots, rebuilt: Slots) -> float:
    """The share of slots whose main activity differs."""
    return float(np.count_nonzero(days.grid != rebuilt.grid) / days.grid.size)


def paper_error(days: Slots, rebuilt: Slots) -> float:
    """The share of wrong entries in the activity matrix: the paper's equation 3."""
    if rebuilt.flags is None:
        return wrong_slots(days, rebuilt) * 2 / len(rebuilt.layout.labels)
    wrong = entries = 0
    for real, made in zip(days.batches(), rebuilt.batches(), strict=True):
        differs = np.not_equal([*real.matrix(overlapping=True).values()], [*made.matrix(overlapping=True).values()])
        wrong, entries = wrong + int(differs.sum()), entries + differs.size
    return wrong / entries


def compare(days: Slots, rebuilt: Mapping[str, tuple[int, Slots]]) -> pl.DataFrame:
    """Both errors for each method, given with its K."""
    rows = [(method, k, wrong_slots(days, made), paper_error(days, made)) for method, (k, made) in rebuilt.items()]
    return pl.DataFrame(rows, schema=["method", "k", "wrong_slots", "paper_error"], orient="row")


def activity_errors(method: str, days: Slots, rebuilt: Slots) -> pl.DataFrame:
    labels = days.layout.labels
    confusion = np.zeros((len(labels), len(labels)), dtype=np.int64)
    for rows in days.layout.batches(len(days)):
        pairs = days.grid[rows].astype(np.uint16) * len(labels) + rebuilt.grid[rows]
        confusion += np.bincount(pairs.ravel(), minlength=confusion.size).reshape(confusion.shape)
    real, made, right = (pl.Series(n) for n in (confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()))
    columns = {"share": real / days.grid.size, "wrong_slots": 1 - right / real, "precision": right / made}
    return pl.DataFrame({"method": method, "activity": labels, **columns}).fill_nan(None)


def error_curve(pca: PCA, held_out: Slots) -> pl.DataFrame:
    """Variance explained and errors for a range of K up to that of `pca`."""
    days = held_out.sample(_CURVE_DAYS)
    codes = pca.transform(days)
    rows = []
    for k in [k for k in _CURVE_KS if k < pca.n_components_] + [pca.n_components_]:
        rebuilt = pca.leading(k).inverse_transform(codes[:, :k])
        rows.append(
            (k, pca.explained_variance_ratio_[:k].sum(), wrong_slots(days, rebuilt), paper_error(days, rebuilt))
        )
    return pl.DataFrame(rows, schema=["k", "variance_explained", "wrong_slots", "paper_error"], orient="row")
