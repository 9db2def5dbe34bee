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
#: Noise in a brief, which leaves the details to the writer: 100 minutes on a cut, and 8% on the number of episodes.
_CUT_BLUR, _LENGTH_BLUR = 0.42, 0.15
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

        episodes = to_episodes(slots.grid)
        mean, spread = self._briefs(slots.grid, np.diff(episodes.offsets))
        conditions, meets = _conditions(slots.days)
        writer = Writer(slots.layout, seen_to_follow(episodes, slots.layout))
        lessons, row = writer.lessons(episodes), episodes.row
        steps = min(_WRITER_MOST_STEPS, len(row) // _WRITER_BATCH + 2)

        def draw_epoch() -> list[Array]:
            chosen = np.resize(random.permutation(len(row)), steps * _WRITER_BATCH)
            day = row[chosen]
            # Each lesson is told one of its day's attributes, or none.
            condition = (meets[day] * random.random(meets[day].shape)).argmax(axis=1)
            context = _context(random.normal(mean[day], spread[day]), condition, len(conditions))
            arrays = (context, *(lesson[chosen] for lesson in lessons))
            return [array.reshape(steps, _WRITER_BATCH, *array.shape[1:]) for array in arrays]

        weights = writer.new_weights(mean.shape[1] + len(conditions) + 1, random)
        optimiser = annealed_adam(4e-3, _WRITER_EPOCHS * steps, weight_decay=0.05)
        *_, weights = descend(writer.loss, weights, optimiser, draw_epoch, _WRITER_EPOCHS, "Learning to write days")
        return weights | _fit_prior(mean, spread, meets, random) | {"follows": writer.follows, "conditions": conditions}

    def _briefs(self, grid: Ints, n_episodes: Ints) -> tuple[Floats, Floats]:
        """The mean and spread of each day's brief for the writer, on scales that suit a network.

        A brief is the code and the number of episodes, as a few cuts cannot tell ten of them from forty.
        """
        cuts, encoded = self._encoded(grid)
        learnt, log_variance = np.split(encoded, 2, axis=1)
        times, length = 6 * (cuts - 0.5), 2 * np.log(n_episodes / 8)[:, None]
        blurs = np.full_like(times, _CUT_BLUR / self.layout_.days_per_row), np.full_like(length, _LENGTH_BLUR)
        return np.hstack([times, length, learnt]), np.hstack([*blurs, np.exp(log_variance / 2)])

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
        noise = random.normal(size=(n, self.n_components + 1))
        briefs = weights["prior_means"][gaussian] + np.einsum("nij,nj->ni", weights["prior_scales"][gaussian], noise)
        context = _context(briefs, np.full(n, condition), len(weights["conditions"]))
        return Writer(self.layout_, weights["follows"]).write(weights, context, random)


def _context(briefs: Floats, condition: Ints, n_conditions: int) -> Floats:
    """What the writer is told of each day."""
    return np.hstack([briefs, np.eye(n_conditions + 1)[condition]], dtype=np.float32)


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
    """A mixture of Gaussians over the briefs of real days, with the share of each under each condition."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    day = np.tile(np.arange(len(mean)), 4000 // len(mean) + 1)
    briefs = random.normal(mean[day], spread[day])
    n_gaussians = min(_MOST_GAUSSIANS, len(mean) // _DAYS_PER_GAUSSIAN + 1)
    mixture = GaussianMixture(n_gaussians, init_params="k-means++", random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        days_in = meets[day].T @ mixture.fit(briefs).predict_proba(briefs) + 1e-9
    return {
        "prior_shares": days_in / days_in.sum(axis=1, keepdims=True),
        "prior_means": mixture.means_,
        "prior_scales": np.linalg.cholesky(mixture.covariances_),
    }
