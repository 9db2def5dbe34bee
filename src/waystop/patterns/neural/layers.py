"""Layers and losses, written once for NumPy arrays and JAX arrays alike."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from waystop.core.arrays import Floats
from waystop.core.modelfile import Arrays

#: An array of either library.
Tensor: TypeAlias = Any


def new_layers(name: str, widths: Sequence[int], random: np.random.Generator) -> Arrays:
    """Dense layers from each width to the next, started as Glorot and Bengio propose."""
    weights: Arrays = {}
    for i, (n_in, n_out) in enumerate(pairwise(widths)):
        reach = np.sqrt(6 / (n_in + n_out))
        weights[f"{name}_{i}_weight"] = random.uniform(-reach, reach, (n_in, n_out)).astype(np.float32)
        weights[f"{name}_{i}_bias"] = np.zeros(n_out, dtype=np.float32)
    return weights


def dense(weights: Arrays, name: str, i: int, x: Tensor) -> Tensor:
    return x @ weights[f"{name}_{i}_weight"] + weights[f"{name}_{i}_bias"]


def perceptron(weights: Arrays, name: str, inputs: Sequence[Tensor]) -> Tensor:
    """Three layers, of which the middle one adds to its input."""
    xp = library(weights[f"{name}_0_bias"])
    hidden = xp.maximum(dense(weights, name, 0, xp.concatenate(inputs, axis=1)), 0)
    return dense(weights, name, 2, hidden + xp.maximum(dense(weights, name, 1, hidden), 0))


def log_softmax(logits: Tensor) -> Tensor:
    xp = library(logits)
    # Rounding stops the gradient, which has no part in the shift.
    shifted = logits - xp.round(logits.max(axis=-1, keepdims=True))
    return shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True))


def reparameterise(mean: Tensor, log_variance: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """A draw from a Gaussian for each row, and their mean divergence from the standard one."""
    xp = library(mean)
    divergence = (mean**2 + xp.exp(log_variance) - log_variance - 1).sum(axis=1).mean() / 2
    return mean + xp.exp(log_variance / 2) * noise, divergence


def gaussian(shape: tuple[int, int], random: np.random.Generator | None) -> Floats:
    """Standard noise, or none."""
    return random.standard_normal(shape, np.float32) if random else np.zeros(shape, np.float32)


def library(array: Tensor) -> Any:
    """numpy or jax.numpy, whichever the array belongs to."""
    return array.__array_namespace__()
