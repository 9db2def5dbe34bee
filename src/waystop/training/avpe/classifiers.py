"""Fitting AVPE's classifiers with the settings that Weka has by default."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from waystop.activities.avpe.classifiers import Forest, Svm
from waystop.activities.trees import Tree, Trees
from waystop.core.arrays import Floats, Ints

# The SVM's solver takes quadratic time, and a linear boundary gains little from more halts than this.
MAX_SVM_HALTS = 20_000

# Features, classes, the number of classes and a seed give a classifier and the weight of each feature.
Fit = Callable[[Floats, Ints, int, int], tuple[Forest | Svm, Floats]]


def fit_forest(features: Floats, classes: Ints, n_classes: int, seed: int, trees: int = 100) -> tuple[Forest, Floats]:
    """Full-grown trees that split by entropy on floor(log2 F) + 1 of the F features."""
    per_split = features.shape[1].bit_length()
    forest = RandomForestClassifier(trees, criterion="entropy", max_features=per_split, random_state=seed)
    forest.fit(features, classes)
    grown = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        shares = np.zeros((tree.node_count, n_classes))
        shares[:, forest.classes_] = tree.value[:, 0] * (tree.children_left < 0)[:, None]
        grown.append(Tree(tree.feature, tree.threshold, tree.children_left, tree.children_right, shares))
    return Forest(Trees.of(grown)), forest.feature_importances_


def fit_svm(features: Floats, classes: Ints, n_classes: int, seed: int) -> tuple[Svm, Floats]:
    """A linear SVM with C = 1 for each pair of classes, on features scaled to 0..1."""
    rows = np.random.default_rng(seed).permutation(len(classes))[:MAX_SVM_HALTS]
    least, extent = features.min(axis=0), np.where(np.ptp(features, axis=0) > 0, np.ptp(features, axis=0), 1)
    seen = np.isin(np.arange(n_classes), classes[rows])
    weights = np.zeros((n_classes, n_classes, features.shape[1] + 1))
    # A class that was never seen loses to every other.
    weights[..., -1] = 10.0 * np.subtract.outer(seen, seen, dtype=float)
    if seen.sum() > 1:
        svm = SVC(kernel="linear").fit((features[rows] - least) / extent, classes[rows])
        planes = np.c_[svm.coef_ / extent, svm.intercept_ - svm.coef_ @ (least / extent)]
        i, j = svm.classes_[np.array(np.triu_indices(seen.sum(), 1))]
        # With just two classes, scikit-learn turns the sign.
        weights[i, j] = -planes if seen.sum() == 2 else planes
        weights[j, i] = -weights[i, j]
    return Svm(weights), abs(weights[..., :-1]).sum(axis=(0, 1)) * features.std(axis=0)
