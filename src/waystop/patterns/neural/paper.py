"""The truck paper's autoencoder and VAE, as published."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from waystop.core.arrays import Array, Floats, Ints
from waystop.core.modelfile import Arrays
from waystop.patterns.model import Generator, largest
from waystop.patterns.neural.layers import Tensor, dense, gaussian, library, new_layers, reparameterise
from waystop.patterns.neural.network import Network
from waystop.patterns.slots import Slots

_BATCH = 5
_RATE = 1e-3
_DROPOUT = 0.1
_L1 = 1e-5
_LEAK = 0.1
_VAE_WIDTHS = (300, 25)


@dataclass
class PaperAutoencoder(Network):
    """One LeakyReLU layer of K units with an L1 penalty and dropout, and a sigmoid for each cell of the matrix."""

    kind: ClassVar[str] = "paper-autoencoder"

    n_components: int = 25
    epochs: int = 20

    def _train(self, slots: Slots, test: Slots | None, random: np.random.Generator) -> Arrays:
        from waystop.patterns.neural.training import plain_adam

        batch = min(_BATCH, len(slots))
        steps = len(slots) // batch

        def draw() -> list[Array]:
            inputs = self._inputs(slots.grid[random.permutation(len(slots))[: steps * batch]], random)
            return [array.reshape(steps, batch, array.shape[1]) for array in inputs]

        weights = self._new_weights(len(slots.layout.activities) * slots.layout.n_slots, random)
        return self._descend(weights, plain_adam(_RATE), draw, slots, test)

    def _new_weights(self, cells: int, random: np.random.Generator) -> Arrays:
        weights = new_layers("encoder", (cells, self.n_components), random)
        return weights | new_layers("decoder", (self.n_components, cells), random)

    def _inputs(self, grid: Ints, random: np.random.Generator | None) -> list[Array]:
        return [grid, _kept((len(grid), self.n_components), random), np.zeros((len(grid), 0), np.float32)]

    def _loss(self, weights: Arrays, grid: Tensor, kept: Tensor, noise: Tensor) -> Tensor:
        cells = self._cells(grid)
        code = _leaky(dense(weights, "encoder", 0, cells))
        return _cross_entropy(self._logits(weights, code * kept), cells).mean() + _l1(code)

    def _logits(self, weights: Arrays, codes: Tensor) -> Tensor:
        return dense(weights, "decoder", 0, codes)

    def _encode(self, slots: Slots) -> Floats:
        return np.asarray(_leaky(dense(self.weights_, "encoder", 0, self._cells(slots.grid))))

    def _decode(self, codes: Floats) -> Ints:
        return largest(self._logits(self.weights_, codes), self.layout_)

    def _cells(self, grid: Tensor) -> Tensor:
        """Rows of the activity matrix."""
        activities = np.arange(len(self.layout_.activities), dtype=np.uint8)
        return (grid[:, None, :] == activities[:, None]).reshape(len(grid), -1).astype(np.float32)


@dataclass
class PaperVAE(PaperAutoencoder, Generator):
    """Layers of 300 and 25 units before a Gaussian code, and one of 300 after it."""

    kind: ClassVar[str] = "paper-vae"

    n_components: int = 8

    def _new_weights(self, cells: int, random: np.random.Generator) -> Arrays:
        weights = new_layers("encoder", (cells, *_VAE_WIDTHS, 2 * self.n_components), random)
        return weights | new_layers("decoder", (self.n_components, _VAE_WIDTHS[0], cells), random)

    def _inputs(self, grid: Ints, random: np.random.Generator | None) -> list[Array]:
        return [grid, _kept((len(grid), _VAE_WIDTHS[1]), random), gaussian((len(grid), self.n_components), random)]

    def _loss(self, weights: Arrays, grid: Tensor, kept: Tensor, noise: Tensor) -> Tensor:
        cells = self._cells(grid)
        hidden = _vae_hidden(weights, cells)
        moments = dense(weights, "encoder", 2, hidden * kept)
        code, divergence = reparameterise(moments[:, : self.n_components], moments[:, self.n_components :], noise)
        return _cross_entropy(self._logits(weights, code), cells).sum(axis=1).mean() + divergence + _l1(hidden)

    def _logits(self, weights: Arrays, codes: Tensor) -> Tensor:
        return dense(weights, "decoder", 1, _leaky(dense(weights, "decoder", 0, codes)))

    def _encode(self, slots: Slots) -> Floats:
        moments = dense(self.weights_, "encoder", 2, _vae_hidden(self.weights_, self._cells(slots.grid)))
        return np.asarray(moments[:, : self.n_components])

    def _sample(self, n: int, condition: int, random: np.random.Generator) -> Ints:
        return self.inverse_transform(gaussian((n, self.n_components), random)).grid


def _vae_hidden(weights: Arrays, cells: Tensor) -> Tensor:
    return _leaky(dense(weights, "encoder", 1, _leaky(dense(weights, "encoder", 0, cells))))


def _kept(shape: tuple[int, int], random: np.random.Generator | None) -> Floats:
    """Dropout, as a factor for each unit."""
    kept = (random.random(shape, np.float32) >= _DROPOUT) / (1 - _DROPOUT) if random else np.ones(shape)
    return kept.astype(np.float32)


def _leaky(x: Tensor) -> Tensor:
    return library(x).where(x > 0, x, _LEAK * x)


def _l1(activations: Tensor) -> Tensor:
    return _L1 * abs(activations).sum(axis=1).mean()


def _cross_entropy(logits: Tensor, cells: Tensor) -> Tensor:
    xp = library(logits)
    return (logits + abs(logits)) / 2 + xp.log1p(xp.exp(-abs(logits))) - logits * cells
