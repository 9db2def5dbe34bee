"""Gradient descent in JAX, on a GPU if JAX finds one. No other module imports it."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import optax

from waystop.core.arrays import Array
from waystop.core.modelfile import Arrays
from waystop.core.progress import progress
from waystop.patterns.neural.layers import Tensor


def plain_adam(rate: float) -> Any:
    return optax.adam(rate)


def annealed_adam(rate: float, steps: int, weight_decay: float) -> Any:
    """AdamW whose rate rises briefly and then falls to nothing."""
    schedule = optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps)
    return optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, b2=0.98, weight_decay=weight_decay))


def descend(
    loss: Callable[..., Tensor],
    weights: Arrays,
    optimiser: Any,
    draw: Callable[[], list[Array]],
    epochs: int,
    task: str,
) -> Iterator[Arrays]:
    """The weights after each epoch.

    `draw` gives an epoch's arguments for `loss(weights, ...)`, each of shape (steps, batch, ...). An epoch is one
    compiled loop, since a step takes less time than a call from Python.
    """

    def step(state: tuple[Arrays, Any], batch: list[Tensor]) -> tuple[tuple[Arrays, Any], None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], *batch), state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), None

    epoch = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches)[0])
    state, batches = (weights, optimiser.init(weights)), draw()
    for left in progress(range(epochs - 1, -1, -1), task, unit="epoch"):
        state = epoch(state, batches)
        batches = draw() if left else []  # JAX works on meanwhile.
        yield {name: np.asarray(array) for name, array in state[0].items()}
