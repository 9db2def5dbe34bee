import lightgbm
import numpy as np
import pytest

from waystop.activities.trees import Trees, without_nan
from waystop.training.boosted.boosting import Boosting


def grow(classes):
    random = np.random.default_rng(classes)
    features = random.normal(size=(700, 6)).astype(np.float32)
    target = (features[:, 0] * features[:, 1] > 0) + (features[:, 2] > 1) * (classes - 1) // 2
    features[random.random(features.shape) < 0.1] = np.nan
    boosting = Boosting(rounds=15, leaves=20, rate=0.3, classes=classes)
    return boosting.grow(features, target, np.ones(700), np.arange(700), seed=0)[0], features


@pytest.mark.parametrize("classes", [1, 3])
def test_trees_predict_as_lightgbm_does(classes, monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *arguments: boosters.append(train(*arguments)) or boosters[0])
    trees, features = grow(classes)
    expected = boosters[0].predict(without_nan(features, np.arange(700)), raw_score=True).reshape(700, -1)
    np.testing.assert_allclose(trees.predict(features), expected, atol=1e-5)
    assert expected.std() > 0.1


@pytest.mark.parametrize(("name", "value"), [("feature", 6), ("children", 10**6), ("roots", 10**6), ("outputs", 10**6)])
def test_trees_that_point_outside_themselves_are_refused(name, value):
    arrays = grow(1)[0].arrays("t")
    arrays[f"t.{name}"][0] = value
    with pytest.raises(ValueError, match="outside"):
        Trees.from_arrays(arrays, "t", 6)
