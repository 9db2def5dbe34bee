"""Logistic PCA: a model of its own for each activity, so that rare ones are not lost among the common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import InputError, require
from waystop.core.modelfile import Arrays, Settings
from waystop.patterns.diary import mark_pickup_delivery
from waystop.patterns.logistic.projection import Projection, null_deviance
from waystop.patterns.model import PatternModel, check_components
from waystop.patterns.slots import Layout, Slots, numbered_days
from waystop.patterns.survey import rank

_DAYS_TO_FIT_ON = 10_000
_PLAIN_MATRIX = Layout((), ())


@dataclass
class LogisticPCA(PatternModel):
    """`n_components` and `m` apply to each activity, and are chosen for each if None.

    An activity goes on where its probability exceeds `threshold`. In a gap the other activities are missing, not
    absent. The model also takes a plain 0/1 matrix, with NaN for missing cells, and then gives one back.
    """

    kind: ClassVar[str] = "logistic-pca"

    n_components: int | None = None
    m: float | None = None
    threshold: float = 0.5
    seed: int = 0

    @property
    def n_components_(self) -> int:
        return int(self.weights_["k"].sum())

    @property
    def deviance_explained_(self) -> float:
        """Of all activities together."""
        null = self.weights_["null_deviance"].sum()
        return float(1 - self.weights_["deviance"].sum() / null) if null else 1.0

    def check(self) -> None:
        check_components(self.n_components)
        require(self.m is None or 0 < self.m <= 100, "m must be above 0 and at most 100.")
        require(0 < self.threshold < 1, "The threshold is a probability between 0 and 1.")

    def summary(self) -> Settings:
        columns = (self.weights_[name].tolist() for name in ("k", "m", "deviance", "null_deviance"))
        each = [
            {"activity": label, "k": k, "m": m, "deviance_explained": 1 - deviance / null if null else 1.0}
            for label, k, m, deviance, null in zip(self.layout_.parts or ["matrix"], *columns, strict=True)
        ]
        return {"deviance_explained": self.deviance_explained_, "activities": each}

    def fit(self, slots: Any, test: Slots | None = None) -> Self:
        if isinstance(slots, Slots):
            return super().fit(slots, test)
        self.check()
        self.layout_, self.losses_, self.weights_ = _PLAIN_MATRIX, [], self._fit_blocks([_to_signs(slots)])
        return self

    def transform(self, slots: Any) -> Floats:
        if self._fitted_layout() != _PLAIN_MATRIX:
            return super().transform(slots)
        signs, (projection,) = _to_signs(slots), self._projections()
        require(signs.shape[1] == len(projection.mu), f"The matrix must have {len(projection.mu)} columns.")
        return projection.scores(signs)

    def inverse_transform(self, codes: Floats) -> Any:
        """Slots with all the activities that pass the threshold; or a 0/1 matrix, if fitted on one."""
        layout, codes = self._fitted_layout(), self._checked(codes)
        if layout == _PLAIN_MATRIX:
            return (self._margins(codes)[0] > 0).astype(np.uint8)
        flags = self._in_batches(len(codes), layout.n_slots, layout.flag_type, lambda rows: self._flags(codes[rows]))
        grid = super().inverse_transform(codes).grid
        mark_pickup_delivery(grid, flags, layout)
        return Slots(layout, grid, numbered_days(len(grid)), flags)

    def _fit(self, slots: Slots, test: Slots | None) -> Arrays:
        return self._fit_blocks(_blocks(slots.sample(_DAYS_TO_FIT_ON)))

    def _fit_blocks(self, blocks: list[Floats]) -> Arrays:
        from waystop.patterns.logistic.fit import fit_projections

        check_components(self.n_components, blocks[0].shape[1])
        fits = fit_projections(blocks, self.n_components, self.m, self.seed)
        return {
            "k": np.array([fit.loadings.shape[1] for fit in fits]),
            "m": np.array([fit.m for fit in fits], dtype=np.float64),
            "mu": np.stack([fit.mu for fit in fits]),
            "loadings": np.hstack([fit.loadings for fit in fits]),
            "deviance": np.array([fit.deviance(signs) for fit, signs in zip(fits, blocks, strict=True)]),
            "null_deviance": np.array([null_deviance(signs) for signs in blocks]),
        }

    def _encode(self, slots: Slots) -> Floats:
        return np.hstack([fit.scores(signs) for fit, signs in zip(self._projections(), _blocks(slots), strict=True)])

    def _decode(self, codes: Floats) -> Ints:
        """The first in Table 1 of the activities that pass the threshold, or else the likeliest."""
        positions = np.array(self._positions(), dtype=np.uint8)
        order = sorted(range(len(positions)), key=lambda part: rank(self.layout_.activities[positions[part]]))
        return np.asarray(positions[order][self._margins(codes)[order].clip(None, 0).argmax(axis=0)])

    def _flags(self, codes: Floats) -> Ints:
        passed = (self._margins(codes) > 0).astype(self.layout_.flag_type)
        return np.asarray(sum(block << g for g, block in zip(self._positions(), passed, strict=True)))

    def _margins(self, codes: Floats) -> Floats:
        """(activities, rows, slots): how far each logit is above the threshold's."""
        logits = [fit.logits(scores) for fit, scores in zip(self._projections(), self._by_activity(codes), strict=True)]
        margins = np.stack(logits) - float(np.log(self.threshold / (1 - self.threshold)))
        if "gap" in self.layout_.parts:  # What the others say of a gap is a guess.
            gap = self.layout_.parts.index("gap")
            others = np.arange(len(margins))[:, None, None] != gap
            margins[others & (margins[gap] > 0)] = -np.inf
        return margins

    def _positions(self) -> list[int]:
        return [self.layout_.labels.index(label) for label in self.layout_.parts]

    def _projections(self) -> list[Projection]:
        parts = self.weights_["m"].tolist(), self.weights_["mu"], self._by_activity(self.weights_["loadings"])
        return [Projection(*part) for part in zip(*parts, strict=True)]

    def _by_activity(self, columns: Floats) -> list[Floats]:
        return np.split(columns, self.weights_["k"].cumsum()[:-1], axis=1)


def _blocks(slots: Slots) -> list[Floats]:
    """For each activity: 1 where it goes on, -1 where not, and 0 in a gap."""
    matrix = slots.matrix(overlapping=True)
    absent = matrix.get("gap", np.False_).astype(np.float32) - 1
    return [np.where(block, 1, np.float32(-1) if label == "gap" else absent) for label, block in matrix.items()]


def _to_signs(matrix: Any) -> Floats:
    refusal = InputError("Give slots, or a matrix of 0 and 1 with NaN for missing cells.")
    try:
        values = np.asarray(matrix, dtype=np.float32)
    except (TypeError, ValueError):
        raise refusal from None
    if values.ndim != 2 or not values.size or not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise refusal
    return np.ascontiguousarray(np.nan_to_num(2 * values - 1))
