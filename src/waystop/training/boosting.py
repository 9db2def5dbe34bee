"""Growing boosted trees with LightGBM, and keeping them as plain arrays."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from waystop.activities.trees import Tree, Trees, without_nan
from waystop.core.arrays import Array, Floats


@dataclass(frozen=True)
class Boosting:
    """The size of an ensemble. Shallow trees of even depth are the quickest to descend."""

    rounds: int
    depth: int
    rate: float
    seed: int
    feature_share: float = 0.4

    def grow(
        self, features: Floats, target: Array, weight: Floats, *, classes: int = 1, start: Floats | None = None
    ) -> tuple[Trees, Floats]:
        """Trees whose sum, added to `start`, is the target's logit; and each feature's share of the gain."""
        parameters = {
            **({"objective": "multiclass", "num_class": classes} if classes > 1 else {"objective": "binary"}),
            "learning_rate": self.rate,
            "max_depth": self.depth,
            "num_leaves": min(2**self.depth, 48),
            "min_data_in_leaf": int(np.clip(len(target) // 200, 2, 40)),
            "feature_fraction": self.feature_share,
            "lambda_l2": 5.0,
            "max_bin": 63,
            "feature_pre_filter": False,
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(without_nan(features), target.astype(np.float32), weight=weight, init_score=start)
        booster = lightgbm.train(parameters, rows, self.rounds)
        grown = booster.dump_model()["tree_info"]
        trees = Trees.of([_flatten(tree["tree_structure"], number % classes) for number, tree in enumerate(grown)])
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
