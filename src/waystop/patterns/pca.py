"""Principal components of the activity matrix, which is never built.

A row of it is a few runs of ones, so its product with a vector is a few differences of prefix sums.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import UsageError, require
from waystop.core.jit import kernel
from waystop.core.modelfile import Arrays, Settings
from waystop.patterns.episodes import Episodes, mean_day, to_episodes
from waystop.patterns.model import MAX_COMPONENTS, PatternModel, check_components, largest
from waystop.patterns.slots import Slots

DEFAULT_COMPONENTS = 25
_DAYS_TO_CHOOSE_ON = 2000


@dataclass
class PCA(PatternModel):
    """Eigenbehaviours. K is `n_components`, or else the least that meets the targets given, or else 25.

    `variance` is the share of variance to explain, and `max_error` the share of wrong slots to allow on the
    training days.
    """

    kind: ClassVar[str] = "pca"

    n_components: int | None = None
    variance: float | None = None
    max_error: float | None = None

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def components_(self) -> Floats:
        """(K, activities * slots): the eigenvectors."""
        return self.weights_["components"]

    @property
    def explained_variance_(self) -> Floats:
        return self.weights_["variance"]

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.weights_["variance_share"]

    def check(self) -> None:
        check_components(self.n_components)
        targets = [target for target in (self.variance, self.max_error) if target is not None]
        require(not (targets and self.n_components), "Give either K or a target of variance or error, not both.")
        require(all(0 <= target <= 1 for target in targets), "A target of variance or error is a share from 0 to 1.")

    def summary(self) -> Settings:
        return {"variance_explained": float(self.explained_variance_ratio_.sum())}

    def leading(self, k: int) -> "PCA":
        """The model of just the first k components."""
        model = PCA(k)
        model.layout_, model.losses_ = self.layout_, []
        model.weights_ = {name: array if name == "mean" else array[:k] for name, array in self.weights_.items()}
        return model

    def _fit(self, slots: Slots, test: Slots | None) -> Arrays:
        most = most_components(slots)
        require((self.n_components or 0) <= most, f"With {len(slots)} days to fit on, K can be at most {most}.")
        if self.variance is None and self.max_error is None:
            return _decompose(slots, self.n_components or min(DEFAULT_COMPONENTS, most))
        sample, k = slots.sample(_DAYS_TO_CHOOSE_ON), 0
        while k < most:
            tried, k = k, min(max(2 * k, 32), most)
            self.weights_ = _decompose(slots, k)
            for model in map(self.leading, range(tried + 1, k + 1)):
                if self._suffices(model, sample):
                    return model.weights_
        raise UsageError(f"Even {most} components miss the target of variance or error. Loosen it.")

    def _suffices(self, model: "PCA", sample: Slots) -> bool:
        if self.variance is not None and model.explained_variance_ratio_.sum() < self.variance - 1e-9:
            return False
        return self.max_error is None or (model._decode(model._encode(sample)) != sample.grid).mean() <= self.max_error

    def _encode(self, slots: Slots) -> Floats:
        shape = (*self.layout_.shape, self.n_components_)
        prefix = np.zeros((shape[0], shape[1] + 1, shape[2]))
        np.cumsum(self.components_.T.reshape(shape), axis=1, out=prefix[:, 1:])
        codes = np.tile(-(self.components_ @ self.weights_["mean"]), (len(slots), 1))
        _project(*to_episodes(slots.grid), prefix, codes)
        return codes

    def _decode(self, codes: Floats) -> Ints:
        values = codes.astype(np.float32) @ self.components_.astype(np.float32)
        values += self.weights_["mean"].astype(np.float32)
        return largest(values, self.layout_)


def most_components(slots: Slots) -> int:
    return min(len(slots), len(slots.layout.activities) * slots.layout.n_slots, MAX_COMPONENTS)


def _decompose(slots: Slots, k: int) -> Arrays:
    n, episodes = len(slots), to_episodes(slots.grid)
    mean = mean_day(episodes, slots.layout)
    values, vectors = _lanczos(_scatter_matrix(episodes, mean), mean.size, k)
    # Each eigenbehaviour points away from the usual day.
    vectors *= np.where(vectors @ mean.ravel() > 0, -1, 1)[:, None]
    total = n * (mean * (1 - mean)).sum()
    share = values / total if total else np.zeros(k)
    return {"components": vectors, "mean": mean.ravel(), "variance": values / (n - 1), "variance_share": share}


def _scatter_matrix(episodes: Episodes, mean: Floats) -> Callable[[Floats], Floats]:
    """The product of a vector with XᵀX, for the centred activity matrix X.

    The commonest activity is whatever the others leave, so its episodes need no visit.
    """
    usual, (n_activities, n_slots) = mean.sum(axis=1).argmax(), mean.shape
    kept = np.flatnonzero(episodes.activity != usual)
    row = episodes.row[kept]
    lengths = np.bincount(row, minlength=len(episodes.offsets) - 1).astype(np.uint16)
    # With rows in order of length, the processor foresees where each one ends: twice as quick.
    kept = kept[np.argsort(lengths[row], kind="stable")]
    offsets = np.append(0, np.sort(lengths).cumsum()).astype(np.uint32)
    block = episodes.activity[kept].astype(np.uint32) * (n_slots + 1)
    first, last = (block + edge[kept].astype(np.uint32) for edge in (episodes.start, episodes.end))
    prefix = np.zeros((n_activities, n_slots + 1))

    def times(vector: Floats) -> Floats:
        blocks = vector.reshape(mean.shape)
        relative = blocks - blocks[usual]
        np.cumsum(relative, axis=1, out=prefix[:, 1:])
        steps = np.zeros_like(prefix)
        _there_and_back(offsets, first, last, prefix.reshape(-1), float(np.vdot(relative, mean)), steps.reshape(-1))
        product = steps[:, :-1].cumsum(axis=1)
        product[usual] = -product.sum(axis=0)
        return product.ravel()

    return times


def _lanczos(times: Callable[[Floats], Floats], size: int, k: int) -> tuple[Floats, Floats]:
    """The k leading eigenvalues and eigenvectors of a symmetric matrix.

    ARPACK restarts to save memory that is plentiful here, and so needs more products.
    """
    random = np.random.default_rng(0)
    limit = min(size, 4 * k + 200)
    basis, diagonal, beside = np.empty((limit, size)), np.zeros(limit), np.zeros(limit)
    vector: Floats = random.normal(size=size)
    for j in range(limit):
        basis[j] = vector / np.linalg.norm(vector)
        vector = times(basis[j])
        diagonal[j] = vector @ basis[j]
        vector = _orthogonal(vector - diagonal[j] * basis[j] - beside[j - 1] * basis[max(j - 1, 0)], basis[: j + 1])
        beside[j] = np.linalg.norm(vector)
        if beside[j] <= 1e-9 * max(diagonal.max(), 1):  # The days span no more from this start, so take another.
            beside[j], vector = 0, _orthogonal(random.normal(size=size), basis[: j + 1])
        if j + 1 == limit or (j >= 2 * k + 10 and j % (k // 8 + 1) == 0):
            values, vectors = np.linalg.eigh(np.diag(diagonal[: j + 1]) + np.diag(beside[:j], -1))
            values, vectors = values[::-1][:k].clip(0), vectors[:, ::-1][:, :k]
            if (beside[j] * np.abs(vectors[-1]) <= 1e-7 * values + 1e-12 * values[0]).all():
                break
    return values, vectors.T @ basis[: j + 1]


def _orthogonal(vector: Floats, basis: Floats) -> Floats:
    return vector - (basis @ vector) @ basis


@kernel
def _there_and_back(offsets: Ints, first: Ints, last: Ints, prefix: Floats, centre: float, steps: Floats) -> None:
    for row in range(len(offsets) - 1):
        score = -centre
        for e in range(offsets[row], offsets[row + 1]):
            score += prefix[last[e]] - prefix[first[e]]
        for e in range(offsets[row], offsets[row + 1]):
            steps[first[e]] += score
            steps[last[e]] -= score


@kernel
def _project(offsets: Ints, start: Ints, end: Ints, activity: Ints, prefix: Floats, codes: Floats) -> None:
    for row in range(len(codes)):
        for e in range(offsets[row], offsets[row + 1]):
            for k in range(codes.shape[1]):
                codes[row, k] += prefix[activity[e], end[e], k] - prefix[activity[e], start[e], k]
