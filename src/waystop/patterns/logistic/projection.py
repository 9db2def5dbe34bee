"""The model of one 0/1 matrix X, given as its signs: Q = 2X - 1, with 0 for a missing cell.

The logits are mu + (mQ - mu) U Uᵀ for an orthonormal U.
"""

from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Floats


@dataclass(frozen=True)
class Projection:
    m: float
    mu: Floats
    #: U: (columns, k).
    loadings: Floats

    def scores(self, signs: Floats) -> Floats:
        return np.asarray((self.m * signs - self.mu * abs(signs)) @ self.loadings)

    def logits(self, scores: Floats) -> Floats:
        return self.mu + scores @ self.loadings.T

    def deviance(self, signs: Floats) -> float:
        return 2 * float((np.logaddexp(0, -signs * self.logits(self.scores(signs))) * abs(signs)).sum(dtype=np.float64))

    def explained(self, signs: Floats) -> float:
        """As a share of the null deviance."""
        null = null_deviance(signs)
        return 1 - self.deviance(signs) / null if null else 1.0


def null_deviance(signs: Floats) -> float:
    """Of a model with only a rate for each column."""
    counts = np.stack([(signs > 0).sum(axis=0), (signs < 0).sum(axis=0)])
    return -2 * float((counts * np.log(counts.clip(1) / counts.sum(axis=0).clip(1))).sum())
