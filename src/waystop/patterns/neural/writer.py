"""The VAE's second decoder, which writes a day from a code one episode at a time.

A code holds only an outline. The writer draws each next activity and its end from the code and the day so far,
so its days have the short trips and stops that an outline leaves out.
"""

from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Array, Bools, Floats, Ints
from waystop.core.modelfile import Arrays
from waystop.patterns.episodes import Episodes
from waystop.patterns.neural.layers import Tensor, library, log_softmax, new_layers, perceptron
from waystop.patterns.slots import Layout

_WIDTH = 96
_RECALLED = 4
_BUMPS = 16
_NEVER = -1e4


class _SoFar:
    """What has been written of some days."""

    def __init__(self, n: int, layout: Layout) -> None:
        self.layout = layout
        n_activities = len(layout.activities)
        self.now = np.zeros(n, dtype=np.int64)
        self.first_change = np.zeros(n, dtype=np.int64)
        #: The latest episodes, newest first. One past the last activity stands for "none yet".
        self.latest = np.full((n, _RECALLED), n_activities)
        self.lengths = np.zeros((n, _RECALLED))
        self.episodes = np.zeros((n, n_activities))

    def features(self, rows: Ints) -> Floats:
        n_activities, n_slots = self.layout.shape
        now = self.now[rows]
        return np.hstack(
            [
                np.eye(n_activities + 1)[self.latest[rows]].reshape(len(rows), -1),
                np.log1p(self.lengths[rows]) / 2,
                np.log1p(self.episodes[rows]),
                _clock_bumps(self.layout)[:-1, now].T,
                (now - self.first_change[rows])[:, None] * 4 / n_slots,
            ],
            dtype=np.float32,
        )

    def add(self, rows: Ints, activity: Ints, end: Ints) -> None:
        self.first_change[rows] = np.where(self.now[rows] == 0, end, self.first_change[rows])
        self.latest[rows] = np.column_stack([activity, self.latest[rows, :-1]])
        self.lengths[rows] = np.column_stack([end - self.now[rows], self.lengths[rows, :-1]])
        self.episodes[rows, activity] += 1
        self.now[rows] = end


@dataclass(frozen=True)
class Writer:
    """Two networks: one picks the activity, and one its last slot."""

    layout: Layout
    #: (activities + 1, activities): what has followed each activity in real days, and last what has begun one.
    follows: Bools

    def new_weights(self, n_context: int, random: np.random.Generator) -> Arrays:
        n_activities, n_slots = self.layout.shape
        n_inputs = n_context + _SoFar(1, self.layout).features(np.arange(1)).shape[1]
        n_bumps = _BUMPS + len(_clock_bumps(self.layout))
        return {
            **new_layers("activity", (n_inputs, _WIDTH, _WIDTH, n_activities), random),
            **new_layers("end", (n_inputs + n_activities, _WIDTH, _WIDTH, n_bumps), random),
            # People report round times and round durations, which smooth bumps cannot show.
            "round_times": np.zeros(n_slots, dtype=np.float32),
            "round_durations": np.zeros(n_slots, dtype=np.float32),
        }

    def lessons(self, episodes: Episodes) -> list[Array]:
        """The arguments of `loss` after the context, for each episode of real days."""
        so_far, counts = _SoFar(len(episodes.offsets) - 1, self.layout), np.diff(episodes.offsets)
        features = np.empty((len(episodes.start), so_far.features(np.arange(1)).shape[1]), dtype=np.float32)
        for position in range(counts.max()):
            rows = np.flatnonzero(counts > position)
            chosen = episodes.offsets[rows] + position
            features[chosen] = so_far.features(rows)
            so_far.add(rows, episodes.activity[chosen], episodes.end[chosen])
        allowed = self.follows[_previous(episodes, self.layout)]
        return [features, allowed, episodes.activity.astype(np.int32), episodes.start, episodes.end]

    def loss(
        self,
        weights: Arrays,
        context: Tensor,
        so_far: Tensor,
        allowed: Tensor,
        activity: Tensor,
        start: Tensor,
        end: Tensor,
    ) -> Tensor:
        rows = np.arange(len(activity))
        what = log_softmax(self._activity_logits(weights, [context, so_far], allowed))[rows, activity]
        until = log_softmax(self._end_logits(weights, [context, so_far], activity, start))[rows, end - 1]
        return -(what + until).mean()

    def write(self, weights: Arrays, context: Floats, random: np.random.Generator) -> Ints:
        """A day for each row of `context`."""
        n_slots = self.layout.n_slots
        so_far, grid = _SoFar(len(context), self.layout), np.empty((len(context), n_slots), dtype=np.uint8)
        while len(rows := np.flatnonzero(so_far.now < n_slots)):
            inputs, start = [context[rows], so_far.features(rows)], so_far.now[rows]
            activity = draw(self._activity_logits(weights, inputs, self.follows[so_far.latest[rows, 0]]), random)
            end = draw(self._end_logits(weights, inputs, activity, start), random) + 1
            end[~self.follows[activity].any(axis=1)] = n_slots
            grid[rows] = np.where(np.arange(n_slots) < start[:, None], grid[rows], activity[:, None])
            so_far.add(rows, activity, end)
        return grid

    def _activity_logits(self, weights: Arrays, inputs: list[Tensor], allowed: Tensor) -> Tensor:
        return library(allowed).where(allowed, perceptron(weights, "activity", inputs), _NEVER)

    def _end_logits(self, weights: Arrays, inputs: list[Tensor], activity: Tensor, start: Tensor) -> Tensor:
        """For each slot as the episode's last: a curve over durations plus one over the clock."""
        xp, (n_activities, n_slots) = library(start), self.layout.shape
        heights = 3 * perceptron(weights, "end", [*inputs, activity[:, None] == np.arange(n_activities)])
        by_duration = heights[:, :_BUMPS] @ _bumps(np.log1p(np.arange(n_slots)), _BUMPS) + weights["round_durations"]
        by_clock = heights[:, _BUMPS:] @ _clock_bumps(self.layout) + weights["round_times"]
        since = np.arange(n_slots) - start[:, None]
        return xp.where(since >= 0, xp.take_along_axis(by_duration, xp.maximum(since, 0), axis=1) + by_clock, _NEVER)


def seen_to_follow(episodes: Episodes, layout: Layout) -> Bools:
    follows = np.zeros((len(layout.activities) + 1, len(layout.activities)), dtype=bool)
    follows[_previous(episodes, layout), episodes.activity] = True
    return follows


def draw(logits: Floats, random: np.random.Generator) -> Ints:
    """A column of each row, with the chances that the logits give."""
    chances = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
    return np.asarray((chances <= chances[:, -1:] * random.random((len(logits), 1))).sum(axis=1))


def _previous(episodes: Episodes, layout: Layout) -> Ints:
    return np.where(episodes.start > 0, np.roll(episodes.activity, 1), len(layout.activities))


def _clock_bumps(layout: Layout) -> Floats:
    """(bumps, slots), and a last one for the end of the row alone."""
    slots = np.arange(layout.n_slots)
    return np.vstack([_bumps(slots, _BUMPS * layout.days_per_row), 3 * (slots == slots[-1])], dtype=np.float32)


def _bumps(positions: Array, n: int) -> Floats:
    """(n, positions): bell curves spread evenly over the positions."""
    centres, apart = np.linspace(positions[0], positions[-1], n, retstep=True)
    return np.asarray(np.exp(-(((positions - centres[:, None]) / apart) ** 2) / 2), dtype=np.float32)
