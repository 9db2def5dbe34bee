"""Tree ensembles as plain arrays, so that predicting needs none of the libraries that grew them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import kernel
from waystop.core.modelfile import Arrays

# Stands in for NaN when growing and when predicting, so that a split can set unknown values apart.
MISSING = -1e9
_BLOCK = 128


class Tree(NamedTuple):
    """One tree, with its root first and children after their parent. A leaf has -1 for both children.

    A row goes left if its feature is at most the threshold. A leaf's row of `value` is added to the ensemble's
    outputs, from the column `output` on.
    """

    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    value: Floats
    output: int = 0


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees end to end. A leaf is its own child."""

    roots: Ints
    outputs: Ints
    feature: Ints
    threshold: Floats
    children: Ints
    value: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Trees":
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
        children = [
            root + np.where(tree.left < 0, np.arange(len(tree.left)), [tree.left, tree.right]).T
            for root, tree in zip(roots, trees, strict=True)
        ]
        exact = np.concatenate([tree.threshold for tree in trees]).clip(2 * MISSING, -1e20 * MISSING)
        threshold = exact.astype(np.float32)
        return cls(
            roots.astype(np.uint32),
            np.array([tree.output for tree in trees], np.uint32),
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.uint32),
            # Rounding down sends every float32 the same way as the exact threshold does.
            np.where(threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold),
            np.ascontiguousarray(np.concatenate(children), np.uint32),
            np.concatenate([tree.value for tree in trees]).astype(np.float32),
        )

    def arrays(self, prefix: str) -> Arrays:
        """For the model file."""
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str, n_features: int) -> "Trees":
        """From a model file. The kernel checks no index, so every one is checked here."""
        kinds = (np.uint32, np.uint32, np.uint32, np.float32, np.uint32, np.float32)
        roots, outputs, feature, threshold, children, value = (
            np.ascontiguousarray(arrays[f"{prefix}.{field.name}"], kind)
            for field, kind in zip(fields(cls), kinds, strict=True)
        )
        nodes = len(feature)
        shapes = (roots.shape, feature.shape, threshold.shape, children.shape, value.shape[:-1])
        if shapes != ((len(outputs),), (nodes,), (nodes,), (nodes, 2), (nodes,)) or outputs.ndim != 1:
            raise ValueError("its trees are of uneven shapes")
        backwards = children < np.arange(nodes)[:, None]
        past = max(roots.max(), children.max()) >= nodes or feature.max() >= n_features or outputs.max() >= len(roots)
        if past or backwards.any():
            raise ValueError("its trees point outside themselves")
        return cls(roots, outputs, feature, threshold, children, value)

    @cached_property
    def width(self) -> int:
        """The number of outputs."""
        return int(self.outputs.max()) + int(self.value.shape[1])

    def predict(self, features: Floats) -> Floats:
        """The sum over the trees, a row for each row of features."""
        totals = np.zeros((len(features), self.width), np.float32)
        rows = without_nan(features)
        _descend(rows, self.roots, self.outputs, self.feature, self.threshold, self.children, self.value, totals)
        return totals


def without_nan(features: Floats) -> Floats:
    """Features as the trees see them."""
    return np.fmax(np.ascontiguousarray(features, np.float32), np.float32(MISSING))


@kernel
def _descend(
    rows: Floats, roots: Ints, outputs: Ints, feature: Ints, threshold: Floats, children: Ints, value: Floats,
    totals: Floats,
) -> None:  # fmt: skip
    # A block of rows descends a level at a time: there is no branch to mispredict, and the loads overlap.
    at = np.empty(_BLOCK, np.uint32)
    for low in range(0, len(rows), _BLOCK):
        block, sums = rows[low : low + _BLOCK], totals[low : low + _BLOCK]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            moved = 1
            while moved:
                moved = 0
                for i in range(len(block)):
                    node = at[i]
                    at[i] = children[node, np.uint32(block[i, feature[node]] > threshold[node])]
                    moved |= at[i] != node
            for column in range(value.shape[1]):
                for i in range(len(block)):
                    sums[i, outputs[tree] + column] += value[at[i], column]
