"""Fitting AVPE's classifiers with the settings that Weka has by default."""

import warnings
from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from waystop.activities.avpe_classifiers import Forest, Svm
from waystop.activities.trees import Tree, Trees
from waystop.core.arrays import Floats, Ints
from waystop.core.jit import thread_count

# Features, classes, the number of classes and a seed give a classifier and the weight of each feature.
Fit = Callable[[Floats, Ints, int, int], tuple[Forest | Svm, Floats]]


def fit_forest(features: Floats, classes: Ints, n_classes: int, seed: int, trees: int = 100) -> tuple[Forest, Floats]:
    """Full-grown trees that split by entropy on floor(log2 F) + 1 of the F features."""
    forest = RandomForestClassifier(
        trees,
        criterion="entropy",
        max_features=features.shape[1].bit_length(),
        random_state=seed,
        n_jobs=thread_count(),
    ).fit(features, classes)
    grown = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        shares = np.zeros((tree.node_count, n_classes))
        shares[:, forest.classes_] = tree.value[:, 0] * (tree.children_left < 0)[:, None]
        grown.append(Tree(tree.feature, tree.threshold, tree.children_left, tree.children_right, shares))
    return Forest(Trees.of(grown)), forest.feature_importances_


def fit_svm(features: Floats, classes: Ints, n_classes: int, seed: int) -> tuple[Svm, Floats]:
    """A linear SVM with C = 1 for each pair of classes, on features scaled to 0..1."""
    least, extent = features.min(axis=0), np.where(np.ptp(features, axis=0) > 0, np.ptp(features, axis=0), 1)
    scaled, present = (features - least) / extent, np.isin(np.arange(n_classes), classes)
    weights = np.zeros((n_classes, n_classes, features.shape[1] + 1))
    # A class that was never seen loses to every other.
    weights[..., -1] = 10.0 * np.subtract.outer(present, present, dtype=float)
    for i, j in combinations(np.flatnonzero(present), 2):
        rows = (classes == i) | (classes == j)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(loss="hinge", tol=1e-3, random_state=seed).fit(scaled[rows], classes[rows] == i)
        weights[i, j] = np.r_[svm.coef_[0] / extent, svm.intercept_ - svm.coef_[0] @ (least / extent)]
        weights[j, i] = -weights[i, j]
    return Svm(weights), abs(weights[..., :-1]).sum(axis=(0, 1)) * features.std(axis=0)
