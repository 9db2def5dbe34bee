"""Fitting projections, and choosing their m and k.

Landgraf and Lee's majorisation solves an eigenproblem at each step. L-BFGS on the same deviance needs only a few
products, and gets further.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from waystop.core.arrays import Floats
from waystop.core.progress import progress
from waystop.patterns.logistic.projection import Projection, null_deviance

M_CHOICES = (2.0, 4.0, 8.0, 16.0)
DEVIANCE_TARGET = 0.9

_FOLDS = 3
_ROWS_TO_CHOOSE_ON = 1500
_FIRST_M = 8.0
_FINE, _ROUGH = 3e-5, 5e-4
_MOST_STEPS = 500


def fit_projections(blocks: list[Floats], k: int | None, m: float | None, seed: int) -> list[Projection]:
    """A fit for each matrix. Unless given, m is chosen by cross-validation and k as the least that explains 90%."""
    # The cores take a matrix each. SciPy has just loaded a BLAS of its own, which `blas.one_thread` may not know.
    with threadpool_limits(1), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        fits = pool.map(lambda signs: _fit(signs, k, m, np.random.default_rng(seed)), blocks)
        return list(progress(fits, "Fitting logistic PCA", len(blocks), unit="activity"))


def _fit(signs: Floats, k: int | None, m: float | None, random: np.random.Generator) -> Projection:
    if k is None or m is None:
        sample = signs[random.permutation(len(signs))[:_ROWS_TO_CHOOSE_ON]]
        first_k = k or _least_k(sample, m or _FIRST_M)
        best_m = m or min(M_CHOICES, key=lambda choice: _held_out_deviance(sample, first_k, choice))
        k, m = first_k if k or m or best_m == _FIRST_M else _least_k(sample, best_m), best_m
    return _descend(signs, k, m, _FINE)


def _least_k(signs: Floats, m: float) -> int:
    too_few, enough = 0, len(signs.T)
    while enough - too_few > 1:
        k = min(max(4, 2 * too_few), (too_few + enough) // 2)
        if _descend(signs, k, m, _ROUGH).explained(signs) >= DEVIANCE_TARGET:
            enough = k
        else:
            too_few = k
    return enough


def _held_out_deviance(signs: Floats, k: int, m: float) -> float:
    fold = np.arange(len(signs)) % _FOLDS
    return sum(_descend(signs[fold != f], k, m, _ROUGH).deviance(signs[fold == f]) for f in range(_FOLDS))


def _descend(signs: Floats, k: int, m: float, tolerance: float) -> Projection:
    """From the plain PCA of mQ, until a step gains less than `tolerance` of the null deviance."""
    objective = _Objective(signs, m)
    mu = m * signs.sum(axis=0, dtype=np.float64) / abs(signs).sum(axis=0).clip(1)
    centred = objective.centred(mu) * np.sqrt(objective.repeats)
    basis = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :k]
    options = {"ftol": tolerance, "gtol": 0, "maxiter": _MOST_STEPS}
    best = minimize(objective, objective.pack(mu, basis), jac=True, method="L-BFGS-B", options=options)
    mu, basis = objective.unpack(best.x)
    basis = np.linalg.qr(basis)[0]
    scores = objective.centred(mu) @ basis
    # Any rotation fits as well. This one puts the components in order of variance.
    rotation = np.linalg.eigh(scores.T @ (scores * objective.repeats))[1][:, ::-1]
    return Projection(m, mu.astype(np.float32), (basis @ rotation).astype(np.float32))


class _Objective:
    """The deviance as a share of the null deviance, and its gradient, for mu and any basis B of U's columns."""

    #: A step in mu does much less than one in the basis.
    MU_SCALE = 10

    def __init__(self, signs: Floats, m: float) -> None:
        rows = np.ascontiguousarray(signs, dtype=np.int8).view(f"V{signs.shape[1]}").ravel()
        _, first, repeats = np.unique(rows, return_index=True, return_counts=True)
        self.signs, self.repeats = signs[first], repeats[:, None].astype(np.float32)
        self.saturated, self.observed = np.float32(m) * self.signs, abs(self.signs)
        self.weights = self.observed * self.repeats * np.float32(2 / max(null_deviance(signs), 1))
        self.signed_weights = self.weights * self.signs
        self.cells, self.logs, self.offsets = np.empty((3, *self.signs.shape), dtype=np.float32)

    def pack(self, mu: Floats, basis: Floats) -> Floats:
        return np.column_stack([mu / self.MU_SCALE, basis]).ravel()

    def unpack(self, point: Floats) -> tuple[Floats, Floats]:
        columns = point.reshape(self.signs.shape[1], -1)
        return columns[:, 0] * self.MU_SCALE, columns[:, 1:]

    def centred(self, mu: Floats) -> Floats:
        np.multiply(self.observed, mu.astype(np.float32), out=self.offsets)
        np.subtract(self.saturated, self.offsets, out=self.offsets)
        return np.asarray(self.offsets)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        mu, basis = self.unpack(point)
        # The projection is B (BᵀB)⁻¹ Bᵀ, which leaves B free of constraints.
        basis, dual = basis.astype(np.float32), (basis @ np.linalg.inv(basis.T @ basis)).astype(np.float32)
        centred = self.centred(mu)
        scores = centred @ dual
        # In place throughout: fresh arrays of this size would take longer than the arithmetic.
        cells = np.matmul(scores, basis.T, out=self.cells)
        cells += mu.astype(np.float32)
        cells *= self.signs
        np.exp(np.negative(cells.clip(-60, 60, out=cells), out=cells), out=cells)
        cells += 1  # Now one over the chance of what was observed.
        deviance = float(np.einsum("ij,ij->i", self.weights, np.log(cells, out=self.logs)).sum(dtype=np.float64))
        slope = np.reciprocal(cells, out=cells)
        slope -= 1
        slope *= self.signed_weights
        back = slope @ dual
        by_basis = slope.T @ scores + centred.T @ back
        by_basis -= dual @ (basis.T @ by_basis)
        by_mu = slope.sum(axis=0) - ((self.observed.T @ back) * basis).sum(axis=1)
        return deviance, np.column_stack([by_mu * self.MU_SCALE, by_basis]).astype(np.float64).ravel()
