"""The default autoencoder, whose decoder emits episodes.

Just over half of a code's numbers are times: those at which the day is best cut into pieces. An encoder network
packs what goes on in the pieces into the other numbers, and a decoder network reads the whole code to name the
activity in each part of each piece. The times are found by search; the rest is learnt.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from waystop.core.arrays import Array, Floats, Ints
from waystop.core.modelfile import Arrays
from waystop.patterns.neural.augment import varied_days
from waystop.patterns.neural.layers import Tensor, gaussian, library, log_softmax, new_layers, perceptron
from waystop.patterns.neural.network import Network
from waystop.patterns.outline import best_cuts, count_parts, part_edges
from waystop.patterns.slots import Slots

_PARTS_PER_DAY = 24
_BATCH = 128
_STEPS_PER_EPOCH = 200
_CODE_NOISE = 0.1


@dataclass
class Autoencoder(Network):
    """An epoch is 25,600 variations on the training days, however many those are."""

    kind: ClassVar[str] = "autoencoder"
    #: The encoder's outputs for each learnt number of the code.
    _moments: ClassVar[int] = 1

    n_components: int = 25
    epochs: int = 30
    seed: int = 0
    width: int = 192

    @property
    def _n_cuts(self) -> int:
        return self.n_components // 2 + 1 if self.n_components > 2 else 0

    @property
    def _n_learnt(self) -> int:
        return self.n_components - self._n_cuts

    @property
    def _parts(self) -> int:
        """Few pieces are divided, so that the decoder can still tell the hours apart."""
        return max(1, _PARTS_PER_DAY * self.layout_.days_per_row // (self._n_cuts + 1))

    def _train(self, slots: Slots, test: Slots | None, random: np.random.Generator) -> Arrays:
        from waystop.patterns.neural.training import annealed_adam

        cells, timing = (self._n_cuts + 1) * self._parts * len(slots.layout.activities), 2 * self._n_cuts + 1
        weights = new_layers(
            "encoder", (cells + timing, self.width, self.width, self._moments * self._n_learnt), random
        )
        weights |= new_layers("decoder", (self._n_learnt + timing, self.width, self.width, cells), random)

        def draw() -> list[Array]:
            inputs = self._inputs(varied_days(slots, _STEPS_PER_EPOCH * _BATCH, random), random)
            return [array.reshape(_STEPS_PER_EPOCH, _BATCH, *array.shape[1:]) for array in inputs]

        optimiser = annealed_adam(3e-3, self.epochs * _STEPS_PER_EPOCH, weight_decay=0.02)
        return self._descend(weights, optimiser, draw, slots, test)

    def _inputs(self, grid: Ints, random: np.random.Generator | None) -> list[Array]:
        cuts, counts = self._outline(grid)
        return [counts, self._timing(cuts), gaussian((len(grid), self._n_learnt), random)]

    def _loss(self, weights: Arrays, counts: Tensor, timing: Tensor, noise: Tensor) -> Tensor:
        """The cross-entropy of a slot. All slots of a part get the same answer, so their counts are enough."""
        learnt, penalty = self._blur(_encoder(weights, counts, timing), noise)
        logits = perceptron(weights, "decoder", [learnt, timing]).reshape(counts.shape)
        return penalty - (log_softmax(logits) * counts).sum() / (len(counts) * self.layout_.n_slots)

    def _blur(self, encoded: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """What the decoder is given in training, and its cost. Noise keeps meaning out of the last digits."""
        return encoded + _CODE_NOISE * noise, 1e-4 * (encoded**2).mean()

    def _encode(self, slots: Slots) -> Floats:
        return np.hstack(self._encoded(slots.grid))[:, : self.n_components]

    def _encoded(self, grid: Ints) -> tuple[Floats, Floats]:
        """The cuts as shares of the row, and the encoder's outputs."""
        cuts, counts = self._outline(grid)
        return cuts / self.layout_.n_slots, _encoder(self.weights_, counts, self._timing(cuts))

    def _decode(self, codes: Floats) -> Ints:
        n_activities, n_slots = self.layout_.shape
        cuts = np.sort(codes[:, : self._n_cuts].clip(0, 1) * n_slots).round().astype(np.int64)
        logits = perceptron(self.weights_, "decoder", [codes[:, self._n_cuts :], self._timing(cuts)])
        activity = logits.reshape(-1, n_activities).argmax(axis=1).astype(np.uint8)
        return np.repeat(activity, np.diff(part_edges(cuts, n_slots, self._parts)).ravel()).reshape(-1, n_slots)

    def _outline(self, grid: Ints) -> tuple[Ints, Floats]:
        n_activities, n_slots = self.layout_.shape
        cuts = best_cuts(grid, n_activities, self._n_cuts)
        return cuts, count_parts(grid, n_activities, part_edges(cuts, n_slots, self._parts))

    def _timing(self, cuts: Ints) -> Floats:
        """The cuts and the lengths of the pieces, on scales that suit a network."""
        lengths = np.diff(cuts, prepend=0, append=self.layout_.n_slots).astype(np.float32)
        return np.hstack([cuts * 2 / self.layout_.n_slots - 1, np.log1p(lengths) / 3], dtype=np.float32)


def _encoder(weights: Arrays, counts: Tensor, timing: Tensor) -> Tensor:
    xp = library(counts)
    lengths = counts.sum(axis=2, keepdims=True)
    # Shares, made faint in short parts, where a mistake costs little.
    content = counts * (xp.minimum(xp.log1p(lengths) / 2, 1.5) / xp.maximum(lengths, 1))
    return perceptron(weights, "encoder", [content.reshape(len(counts), -1), timing])
