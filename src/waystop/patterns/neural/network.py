"""What the neural models share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from waystop.core.arrays import Array, Ints
from waystop.core.errors import require, require_extra
from waystop.core.modelfile import Arrays
from waystop.patterns.model import PatternModel, check_components
from waystop.patterns.neural.layers import Tensor
from waystop.patterns.slots import Slots

_DAYS_TO_WATCH = 1000


@dataclass
class Network(PatternModel):
    """A model that is trained in epochs."""

    n_components: int
    epochs: int
    seed: int = 0

    @property
    def n_components_(self) -> int:
        return self.n_components

    def check(self) -> None:
        require_extra("neural", f"The method {self.kind}", "jax", "optax")
        check_components(self.n_components)
        require(self.epochs >= 1, "Train for one epoch or more.")

    def _fit(self, slots: Slots, test: Slots | None) -> Arrays:
        return self._train(slots, test, np.random.default_rng(self.seed))

    @abstractmethod
    def _train(self, slots: Slots, test: Slots | None, random: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def _inputs(self, grid: Ints, random: np.random.Generator | None) -> list[Array]:
        """The arguments of `_loss` for these days: with the noise of training, or without."""

    @abstractmethod
    def _loss(self, weights: Arrays, days: Tensor, detail: Tensor, noise: Tensor, /) -> Tensor: ...

    def _descend(
        self, weights: Arrays, optimiser: Any, draw: Callable[[], list[Array]], slots: Slots, test: Slots | None
    ) -> Arrays:
        """Train, and note the loss on real days after each epoch."""
        from waystop.patterns.neural.training import descend

        train, held_out = (
            self._inputs(days.sample(_DAYS_TO_WATCH).grid, None) if days else [] for days in (slots, test)
        )
        for trained in descend(self._loss, weights, optimiser, draw, self.epochs, f"Training the {self.kind}"):
            test_loss = float(self._loss(trained, *held_out)) if held_out else None
            self.losses_.append((float(self._loss(trained, *train)), test_loss))
        return trained
