import numpy as np
import polars as pl
import pytest
from days import diary, fleet, shift

from waystop import PCA, LogisticPCA, WaystopError, to_slots


def dense(slots):
    return np.hstack(list(slots.matrix().values())).astype(float)


def scrambled(n, seed):
    random = np.random.default_rng(seed)
    days = []
    for day in range(n):
        edges = [0, *np.sort(random.uniform(0, 24, 6)), 24]
        days.append(diary(*zip(edges, edges[1:], random.choice(list("abcd"), 7), strict=False), day=day))
    return to_slots(pl.concat(days))


@pytest.mark.parametrize(("n", "k"), [(80, 10), (12, 11), (3, 1)])
def test_pca_agrees_with_a_decomposition_of_the_whole_matrix(n, k):
    slots = scrambled(n, seed=n)
    centred = dense(slots) - dense(slots).mean(axis=0)
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    pca = PCA(k).fit(slots)
    np.testing.assert_allclose(pca.explained_variance_, singular[:k] ** 2 / (n - 1))
    np.testing.assert_allclose(pca.explained_variance_ratio_, singular[:k] ** 2 / (singular**2).sum())
    np.testing.assert_allclose(abs(pca.transform(slots)), abs(left[:, :k] * singular[:k]), atol=1e-4)
    rebuilt = (centred @ right[:k].T @ right[:k] + dense(slots).mean(axis=0)).reshape(n, 4, 288)
    chosen = np.take_along_axis(rebuilt, pca.rebuild(slots).grid[:, None], axis=1)[:, 0]
    np.testing.assert_allclose(chosen, rebuilt.max(axis=1), atol=1e-5)


def test_pca_finds_equal_eigenvalues():
    slots = to_slots(pl.concat(diary((0, 24, "abcd"[day % 4]), day=day) for day in range(40)))
    np.testing.assert_allclose(PCA(5).fit(slots).explained_variance_ratio_, [1 / 3] * 3 + [0, 0], atol=1e-12)


def test_identical_days_are_rebuilt():
    slots = to_slots(pl.concat(shift(6, 5, "delivery", day=day) for day in range(9)))
    assert np.array_equal(PCA().fit(slots).rebuild(slots).grid, slots.grid)


def test_k_is_the_least_that_meets_the_target():
    slots = scrambled(80, seed=0)
    shares = PCA(variance=0.95).fit(slots).explained_variance_ratio_
    assert shares[:-1].sum() < 0.95 <= shares.sum()
    k = PCA(max_error=0.05).fit(slots).n_components_
    errors = [(PCA(each).fit(slots).rebuild(slots).grid != slots.grid).mean() for each in (k - 1, k)]
    assert errors[0] > 0.05 >= errors[1]


def test_pca_gets_the_published_share_of_freight_slots_wrong(data):
    train, test = (to_slots(data / "diaries" / f"freight-{part}.csv") for part in ("train", "test"))
    assert (PCA(25).fit(train).rebuild(test).grid != test.grid).mean() == pytest.approx(0.0749, abs=1e-4)


def test_logistic_pca_explains_as_much_as_the_authors_package(data):
    expected = pl.read_csv(data / "logistic-pca" / "expected.csv")
    for name, k, m, deviance in expected.select("data", "k", "m", "deviance_explained").rows():
        matrix = pl.read_csv(data / "logistic-pca" / f"{name}.csv.gz", has_header=False).cast(pl.Float64)
        assert LogisticPCA(k, m).fit(matrix.to_numpy()).deviance_explained_ > deviance - 0.001


@pytest.fixture(scope="module")
def votes():
    """Two parties, some rebels, and a tenth of the votes missing."""
    random = np.random.default_rng(0)
    votes = np.outer(random.choice([-1, 1], 90), random.choice([-1, 1], 12)) + random.normal(0, 0.6, (90, 12)) > 0
    return votes, np.where(random.random(votes.shape) < 0.1, np.nan, votes)


def test_the_deviance_is_that_of_the_formula_over_observed_cells(votes):
    _, matrix = votes
    model = LogisticPCA(2, m=4).fit(matrix)
    mu, u = model.weights_["mu"][0], model.weights_["loadings"]
    np.testing.assert_allclose(u.T @ u, np.eye(2), atol=1e-5)

    def deviance(p):
        return -2 * np.nansum(matrix * np.log(p) + (1 - matrix) * np.log(1 - p))

    logits = mu + np.nan_to_num(4 * (2 * matrix - 1) - mu) @ u @ u.T
    explained = 1 - deviance(1 / (1 + np.exp(-logits))) / deviance(np.nanmean(matrix, axis=0))
    assert model.deviance_explained_ == pytest.approx(explained, abs=1e-4)


def test_missing_cells_are_filled_and_a_higher_threshold_gives_fewer_ones(votes):
    truth, matrix = votes
    rebuilt = [(m := LogisticPCA(1, 4, h).fit(matrix)).inverse_transform(m.transform(matrix)) for h in (0.5, 0.99)]
    assert (rebuilt[0] == truth)[np.isnan(matrix)].mean() > 0.85
    assert rebuilt[1].sum() < rebuilt[0].sum()


def test_k_is_chosen_to_explain_nine_tenths(votes):
    model = LogisticPCA().fit(votes[1])
    fewer = LogisticPCA(model.n_components_ - 1, model.summary()["activities"][0]["m"]).fit(votes[1])
    assert fewer.deviance_explained_ < 0.91
    assert model.deviance_explained_ >= 0.9


def test_logistic_pca_rebuilds_overlapping_activities():
    days = fleet(6, 4).with_columns(pl.col("activity").replace({"pickup": "pickup;delivery;rest"}))
    slots = to_slots(days)
    rebuilt = LogisticPCA(8, 8).fit(slots).rebuild(slots)
    assert (rebuilt.grid != slots.grid).mean() < 0.02
    assert (rebuilt.matrix(overlapping=True)["rest"] != slots.matrix(overlapping=True)["rest"]).mean() < 0.01


def test_logistic_pca_rebuilds_a_gap_as_a_gap():
    slots = to_slots(pl.concat(diary((0, 9 + day % 2, "home"), (11, 24, "work"), day=day) for day in range(8)))
    assert np.array_equal(LogisticPCA(1, 8).fit(slots).rebuild(slots).grid, slots.grid)


@pytest.mark.parametrize("matrix", [[[0, 2], [1, 0]], [0, 1], [["a"]], np.zeros((0, 3))])
def test_logistic_pca_refuses_other_than_a_0_1_matrix(matrix):
    with pytest.raises(WaystopError, match="matrix of 0 and 1"):
        LogisticPCA(1, 4).fit(matrix)
