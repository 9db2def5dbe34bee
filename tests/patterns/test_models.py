"""The contract of all pattern models."""

import zipfile
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from days import diary, fleet

import waystop
from waystop import WaystopError
from waystop.patterns.outline import best_cuts, count_parts, part_edges
from waystop.patterns.registry import MODELS

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
SMALL = {
    "pca": waystop.PCA(np.int64(8)),
    "logistic-pca": waystop.LogisticPCA(4, 8),
    "autoencoder": waystop.Autoencoder(8, epochs=2, width=32),
    "paper-autoencoder": waystop.PaperAutoencoder(epochs=30),
    "paper-vae": waystop.PaperVAE(epochs=15),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request, slots, unseen):
    return request.getfixturevalue("vae") if request.param == "vae" else SMALL[request.param].fit(slots, unseen)


def test_unseen_days_are_rebuilt_from_their_codes(model, unseen):
    codes = model.transform(unseen)
    assert (codes.shape, codes.dtype) == ((len(unseen), model.n_components_), np.float32)
    assert (model.inverse_transform(codes).grid != unseen.grid).mean() < 0.12  # An all-idle day gets 29% wrong.


def test_nothing_hides_in_the_last_digits_of_a_code(model, unseen):
    coarse = model.inverse_transform(model.transform(unseen).astype(np.float16))
    assert (coarse.grid != model.rebuild(unseen).grid).mean() < 0.003


def test_a_code_depends_on_neither_the_other_days_nor_the_numbering(model, unseen):
    vans = waystop.to_slots(fleet(1, 3, seed=1), slot=unseen.layout.slot)
    assert vans.layout != unseen.layout
    np.testing.assert_allclose(model.transform(vans), model.transform(unseen)[:3], atol=1e-3)


def test_a_saved_model_gives_the_same_codes_and_days(model, unseen, tmp_path):
    model.save(tmp_path / "m")
    loaded, codes = waystop.load_pattern_model(tmp_path / "m"), model.transform(unseen)
    assert np.array_equal(loaded.transform(unseen), codes)
    assert np.array_equal(loaded.inverse_transform(codes).grid, model.inverse_transform(codes).grid)


def test_a_file_with_an_array_of_the_wrong_shape_is_refused(model, tmp_path):
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as whole, zipfile.ZipFile(tmp_path / "broken", "w") as broken:
        for name in whole.namelist():
            with broken.open(name, "w") as member:
                if name.endswith(".npy") and ("encoder_0_w" in name or name in ("mean.npy", "mu.npy")):
                    np.save(member, np.zeros((2, 2)))
                else:
                    member.write(whole.read(name))
    with pytest.raises(WaystopError, match="damaged"):
        waystop.load_pattern_model(tmp_path / "broken")


def test_no_days_give_no_codes(model, unseen):
    codes = model.transform(unseen.take(np.arange(0)))
    assert model.inverse_transform(codes).grid.shape == (0, 48)


def test_wrong_use_is_explained(model, unseen):
    with pytest.raises(WaystopError, match="Fit the model first"):
        replace(model).transform(unseen)
    with pytest.raises(WaystopError, match="finite numbers"):
        model.inverse_transform(np.zeros((1, model.n_components_ + 1)))
    with pytest.raises(WaystopError, match="but not 'golf'"):
        model.transform(waystop.to_slots(diary((0, 24, "golf")), like=unseen.layout))
    with pytest.raises(WaystopError, match="other slots"):
        model.transform(waystop.to_slots(fleet(1, 1)))
    with pytest.raises(WaystopError, match="K must be"):
        replace(model, n_components=0).fit(unseen)


def test_training_lowers_the_loss_on_unseen_days(vae):
    assert len(vae.losses_) == 2
    assert vae.losses_[1][1] < vae.losses_[0][1]


def test_the_same_seed_trains_the_same_network(slots):
    first, second = (waystop.Autoencoder(2, epochs=1, width=8).fit(slots).transform(slots) for _ in range(2))
    assert np.array_equal(first, second)


def test_cuts_are_the_best_of_all_choices():
    random = np.random.default_rng(0)
    grid = np.repeat(random.integers(3, size=(40, 8)), [1, 2, 1, 3, 1, 1, 2, 1], axis=1).astype(np.uint8)

    def right(day, cuts):
        return sum(np.bincount(day[a:b], minlength=1).max() for a, b in pairwise([0, *cuts, 12]))

    for day, cuts in zip(grid, best_cuts(grid, 3, 3), strict=True):
        assert right(day, cuts) == max(right(day, choice) for choice in combinations(range(1, 12), 3))


def test_parts_are_counted_as_a_plain_loop_does():
    grid = np.random.default_rng(0).integers(3, size=(20, 12), dtype=np.uint8)
    edges = part_edges(best_cuts(grid, 3, 2), 12, parts=3)
    plain = [[np.bincount(day[a:b], minlength=3) for a, b in pairwise(at)] for day, at in zip(grid, edges, strict=True)]
    assert np.array_equal(count_parts(grid, 3, edges), plain)


@pytest.mark.parametrize("kind", MODELS)
def test_files_of_format_1_still_give_the_same_answers(kind):
    model = waystop.load_pattern_model(FIXTURES / f"{kind}.waystop")
    stored = np.load(FIXTURES / "pattern-answers.npz")
    days = waystop.to_slots(FIXTURES / "pattern-days.csv", like=model.layout_)
    np.testing.assert_allclose(model.transform(days), stored[f"{kind}-codes"], atol=1e-3)
    assert np.array_equal(model.inverse_transform(stored[f"{kind}-codes"]).grid, stored[f"{kind}-days"])
    if kind.endswith("vae"):
        rhythm = np.mean(list(model.sample(5000).matrix().values()), axis=1)
        np.testing.assert_allclose(rhythm, stored[f"{kind}-rhythm"], atol=0.04)
