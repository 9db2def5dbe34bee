"""The default VAE: the episode autoencoder with a Gaussian code, a fitted prior, and a writer of new days."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Bools, Floats, Ints
from waystop.core.modelfile import Arrays
from waystop.patterns.episodes import to_episodes
from waystop.patterns.model import Generator
from waystop.patterns.neural.autoencoder import Autoencoder
from waystop.patterns.neural.balance import balanced_half
from waystop.patterns.neural.layers import Tensor, reparameterise
from waystop.patterns.neural.writer import Writer, draw, seen_to_follow
from waystop.patterns.slots import Slots

_KL_WEIGHT = 2e-3
#: The spread of a cut, as a share of the day. It leaves the writer to set exact times.
_CUT_BLUR = 0.07
_WRITER_DAYS = 10_000
_WRITER_EPOCHS = 60
_WRITER_BATCH = 128
_WRITER_MOST_STEPS = 100
_DAYS_PER_GAUSSIAN = 30
_MOST_GAUSSIANS = 32
_MOST_VALUES = 32
_FEWEST_DAYS_OF_A_VALUE = 5
_POOL_DAYS = 4000
_MOST_HALVINGS = 4


@dataclass
class VAE(Autoencoder, Generator):
    """It is trained in three steps: the autoencoder on varied days, then the prior and the writer on real ones."""

    kind: ClassVar[str] = "vae"
    _moments: ClassVar[int] = 2

    n_components: int = 8
    epochs: int = 20

    def _blur(self, encoded: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        learnt, divergence = reparameterise(encoded[:, : self._n_learnt], encoded[:, self._n_learnt :], noise)
        return learnt, _KL_WEIGHT * divergence

    def _train(self, slots: Slots, test: Slots | None, random: np.random.Generator) -> Arrays:
        self.weights_ = super()._train(slots, test, random)
        return self.weights_ | self._train_generation(slots.sample(_WRITER_DAYS), random)

    def _train_generation(self, slots: Slots, random: np.random.Generator) -> Arrays:
        from waystop.patterns.neural.training import annealed_adam, descend

        cuts, encoded = self._encoded(slots.grid)
        mean = np.hstack([cuts, encoded[:, : self._n_learnt]])
        spread = np.hstack(
            [np.full_like(cuts, _CUT_BLUR / slots.layout.days_per_row), np.exp(encoded[:, self._n_learnt :] / 2)]
        )
        conditions, meets = _conditions(slots.days)
        episodes = to_episodes(slots.grid)
        writer = Writer(slots.layout, seen_to_follow(episodes, slots.layout))
        lessons, row = writer.lessons(episodes), episodes.row
        steps = min(_WRITER_MOST_STEPS, len(row) // _WRITER_BATCH + 2)

        def draw_epoch() -> list[Array]:
            chosen = np.resize(random.permutation(len(row)), steps * _WRITER_BATCH)
            day = row[chosen]
            # Each lesson is told one of its day's attributes, or none.
            condition = (meets[day] * random.random(meets[day].shape)).argmax(axis=1)
            context = self._context(random.normal(mean[day], spread[day]), condition, len(conditions))
            arrays = (context, *(lesson[chosen] for lesson in lessons))
            return [array.reshape(steps, _WRITER_BATCH, *array.shape[1:]) for array in arrays]

        weights = writer.new_weights(self.n_components + len(conditions) + 1, random)
        optimiser = annealed_adam(4e-3, _WRITER_EPOCHS * steps, weight_decay=0.05)
        *_, weights = descend(writer.loss, weights, optimiser, draw_epoch, _WRITER_EPOCHS, "Learning to write days")
        return weights | _fit_prior(mean, spread, meets, random) | {"follows": writer.follows, "conditions": conditions}

    def _sample(self, n: int, condition: int, random: np.random.Generator) -> Ints:
        """A small sample is thinned from a larger one, so that chance takes it less far from the model."""
        halvings = min(_MOST_HALVINGS, (_POOL_DAYS // n).bit_length())
        grid = self._in_batches(
            n << halvings, self.layout_.n_slots, np.uint8, lambda rows: self._write(len(rows), condition, random)
        )
        for _ in range(halvings):
            grid = balanced_half(grid, len(self.layout_.activities), random)
        return grid

    def _write(self, n: int, condition: int, random: np.random.Generator) -> Ints:
        weights = self.weights_
        gaussian = draw(np.tile(np.log(weights["prior_shares"][condition]), (n, 1)), random)
        noise = random.normal(size=(n, self.n_components))
        codes = weights["prior_means"][gaussian] + np.einsum("nij,nj->ni", weights["prior_scales"][gaussian], noise)
        context = self._context(codes, np.full(n, condition), len(weights["conditions"]))
        return Writer(self.layout_, weights["follows"]).write(weights, context, random)

    def _context(self, codes: Floats, condition: Ints, n_conditions: int) -> Floats:
        """What the writer is told of a day."""
        cuts, learnt = codes[:, : self._n_cuts], codes[:, self._n_cuts :]
        return np.hstack([6 * (cuts - 0.5), learnt, np.eye(n_conditions + 1)[condition]], dtype=np.float32)


def _conditions(days: pl.DataFrame) -> tuple[Array, Bools]:
    """The attributes and values that enough days share, and which days have each. A first column holds all days."""
    conditions, meets = [], [np.ones(len(days), dtype=bool)]
    for column in days.get_columns()[2:]:
        values = column.cast(pl.String)
        if values.n_unique() <= _MOST_VALUES:
            for value in values.drop_nulls().unique().sort():
                if (has := values.eq_missing(value).to_numpy()).sum() >= _FEWEST_DAYS_OF_A_VALUE:
                    conditions.append((column.name, value))
                    meets.append(has)
    return np.array(conditions, dtype=str).reshape(-1, 2), np.column_stack(meets)


def _fit_prior(mean: Floats, spread: Floats, meets: Bools, random: np.random.Generator) -> Arrays:
    """A mixture of Gaussians over the codes of real days, with the share of each under each condition."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    day = np.tile(np.arange(len(mean)), 4000 // len(mean) + 1)
    codes = random.normal(mean[day], spread[day])
    n_gaussians = min(_MOST_GAUSSIANS, len(mean) // _DAYS_PER_GAUSSIAN + 1)
    mixture = GaussianMixture(n_gaussians, init_params="k-means++", random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        days_in = meets[day].T @ mixture.fit(codes).predict_proba(codes) + 1e-9
    return {
        "prior_shares": days_in / days_in.sum(axis=1, keepdims=True),
        "prior_means": mixture.means_,
        "prior_scales": np.linalg.cholesky(mixture.covariances_),
    }
