"""Tree ensembles as plain arrays, so that predicting needs none of the libraries that grew them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import kernel
from waystop.core.modelfile import Arrays

# Stands in for NaN when growing and when predicting, so that a split can set unknown values apart.
MISSING = -1e9
_BLOCK = 256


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
        roots, outputs, feature, children = (
            np.ascontiguousarray(arrays[f"{prefix}.{name}"], np.uint32)
            for name in ("roots", "outputs", "feature", "children")
        )
        threshold, value = (
            np.ascontiguousarray(arrays[f"{prefix}.{name}"], np.float32) for name in ("threshold", "value")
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

    def reading(self, stored: Sequence[str], names: Sequence[str]) -> "Trees":
        """Trees that were grown on the `stored` features, for rows that hold these `names`."""
        return replace(self, feature=np.array([names.index(name) for name in stored], np.uint32)[self.feature])

    def followed_by(self, others: "Trees") -> "Trees":
        """Trees that give the sum of both."""
        shift = np.uint32(len(self.feature))
        others = replace(others, roots=others.roots + shift, children=others.children + shift)
        return Trees(*(np.concatenate([getattr(each, part.name) for each in (self, others)]) for part in fields(self)))

    @cached_property
    def width(self) -> int:
        """The number of outputs."""
        return int(self.outputs.max()) + int(self.value.shape[1])

    def predict(self, features: Floats) -> Floats:
        """The sum over the trees, a row for each row of features."""
        totals = np.zeros((len(features), self.width), np.float32)
        rows = np.ascontiguousarray(features, np.float32)
        _descend(rows, self.roots, self.outputs, self.feature, self.threshold, self.children, self.value, totals)
        return totals


def without_nan(features: Floats, rows: Ints) -> Floats:
    """These rows as the trees see them."""
    chosen = np.ascontiguousarray(features[rows], np.float32)
    return np.fmax(chosen, np.float32(MISSING), out=chosen)


@kernel
def _descend(
    rows: Floats, roots: Ints, outputs: Ints, feature: Ints, threshold: Floats, children: Ints, value: Floats,
    totals: Floats,
) -> None:  # fmt: skip
    # Every split is put to a whole block of rows. That is more work than following each row down, but it has no
    # branches or scattered loads, so the processor does eight rows at a time and is several times faster.
    columns, at = np.zeros((rows.shape[1], _BLOCK), np.float32), np.empty((2, _BLOCK), np.uint32)
    for low in range(0, len(rows), _BLOCK):
        block, sums = rows[low : low + _BLOCK], totals[low : low + _BLOCK]
        for i in range(len(block)):
            for column in range(rows.shape[1]):
                columns[column, i] = block[i, column] if block[i, column] > MISSING else MISSING
        for tree in range(len(roots)):
            now = 0
            at[now, :] = roots[tree]
            for node in range(roots[tree], roots[tree + 1] if tree + 1 < len(roots) else len(feature)):
                here, left, right = np.uint32(node), children[node, 0], children[node, 1]
                if left != here:
                    column, limit = feature[node], threshold[node]
                    # Into the other row of `at`: in place, this compiles to masked stores, which can be slow.
                    for i in range(at.shape[1]):
                        child = right if columns[column, i] > limit else left
                        at[1 - now, i] = child if at[now, i] == here else at[now, i]
                    now = 1 - now
            for output in range(value.shape[1]):
                for i in range(len(block)):
                    sums[i, outputs[tree] + output] += value[at[now, i], output]
