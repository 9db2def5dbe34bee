"""Growing boosted trees with LightGBM, and keeping them as plain arrays."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from waystop.activities.trees import Tree, Trees, without_nan
from waystop.core.arrays import Array, Floats, Ints

MAX_ROWS = 500_000
# Time and memory follow rows times features, so very many signals leave room for fewer rows.
MAX_CELLS = 120_000_000


@dataclass(frozen=True)
class Boosting:
    """The size of an ensemble. Few rows get fewer rounds, at a higher rate."""

    rounds: int
    leaves: int
    rate: float
    classes: int = 1
    # Random thresholds keep trees from learning particular places by heart.
    randomised: bool = False

    def grow(
        self, features: Floats, target: Array, weight: Floats, rows: Ints, seed: int, start: Floats | None = None
    ) -> tuple[Trees, Floats]:
        """Trees whose sum, added to `start`, is the target's logit on these rows; and each feature's share of gain."""
        if len(rows) > (most := min(MAX_ROWS // max(self.classes // 2, 1), MAX_CELLS // features.shape[1])):
            rows = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
        rounds = min(self.rounds, max(len(rows) // 250, self.rounds // 5, 30))
        parameters = {
            "objective": "multiclass" if self.classes > 1 else "binary",
            "num_class": self.classes,
            "learning_rate": self.rate * (self.rounds / rounds) ** 0.5,
            "max_depth": self.leaves.bit_length() + 1,
            "num_leaves": self.leaves,
            "min_data_in_leaf": int(np.clip(len(rows) // 400, 2, 60)),
            "feature_fraction": 0.25,
            "extra_trees": self.randomised,
            "lambda_l2": 5.0,
            "max_bin": 63,
            "seed": seed,
            # Ensembles grow side by side instead, which gives the same trees on any number of cores.
            "num_threads": 1,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(
            without_nan(features, rows),
            target[rows].astype(np.float32),
            weight=weight[rows],
            init_score=None if start is None else start[rows],
        )
        booster = lightgbm.train(parameters, data, rounds)
        grown = booster.dump_model()["tree_info"]
        trees = Trees.of([_flatten(tree["tree_structure"], number % self.classes) for number, tree in enumerate(grown)])
        gain = booster.feature_importance("gain")
        return trees, gain / max(gain.sum(), 1e-9)


def _flatten(root: dict[str, Any], output: int) -> Tree:
    nodes, left = [root], []
    for node in nodes:  # The list grows as it is walked, level by level.
        left.append(len(nodes) if "left_child" in node else -1)
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    feature, threshold, value = (
        np.array([node.get(key, 0) for node in nodes]) for key in ("split_feature", "threshold", "leaf_value")
    )
    lefts = np.array(left)
    return Tree(feature, threshold.astype(float), lefts, lefts + (lefts > 0), value[:, None], output)
