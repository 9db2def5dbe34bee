"""AVPE's two classifiers as plain arrays. Each gives a probability for every class."""

from dataclasses import dataclass

import numpy as np

from waystop.activities.trees import Trees
from waystop.core.arrays import Floats
from waystop.core.modelfile import Arrays

# A halt on the edge of an SVM's margin gets odds of about 20 to 1.
LOG_ODDS_PER_MARGIN = 3.0


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves hold the shares of the classes."""

    trees: Trees

    def predict(self, features: Floats) -> Floats:
        return self.trees.predict(features) / np.float64(len(self.trees.roots))

    def arrays(self) -> Arrays:
        return self.trees.arrays("forest")


@dataclass(frozen=True)
class Svm:
    """A linear SVM for each pair of classes: the margin of i over j is weights[i, j] times the features and a 1."""

    weights: Floats

    def predict(self, features: Floats) -> Floats:
        margins = np.einsum("ijf,nf->nij", self.weights, np.c_[features, np.ones(len(features))])
        # Price and others' coupling of pairwise odds.
        chances: Floats = 1 / np.exp((-LOG_ODDS_PER_MARGIN * margins).clip(-50, 50)).sum(axis=2)
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def arrays(self) -> Arrays:
        return {"svm.weights": self.weights}


def build_classifier(arrays: Arrays, n_features: int, n_classes: int) -> Forest | Svm:
    """From the arrays of a model file."""
    if "svm.weights" in arrays:
        weights = arrays["svm.weights"].astype(float)
        if weights.shape != (n_classes, n_classes, n_features + 1) or not np.isfinite(weights).all():
            raise ValueError("its weights do not fit its features and activities")
        return Svm(weights)
    trees = Trees.from_arrays(arrays, "forest", n_features)
    if trees.width != n_classes:
        raise ValueError("its trees do not fit its activities")
    return Forest(trees)
