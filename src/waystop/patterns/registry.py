"""The pattern models, by the kind that their files carry."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import polars as pl

from waystop.core.errors import ModelError, require
from waystop.core.modelfile import load_model_file
from waystop.patterns.diary import to_diary
from waystop.patterns.logistic.model import LogisticPCA
from waystop.patterns.model import Generator, PatternModel
from waystop.patterns.neural.autoencoder import Autoencoder
from waystop.patterns.neural.paper import PaperAutoencoder, PaperVAE
from waystop.patterns.neural.vae import VAE
from waystop.patterns.pca import PCA

MODELS: dict[str, type[PatternModel]] = {
    model.kind: model for model in (PCA, LogisticPCA, Autoencoder, VAE, PaperAutoencoder, PaperVAE)
}
_PAPER = "paper-"


def load_pattern_model(path: str | os.PathLike[str]) -> PatternModel:
    """A model that `save` or `waystop patterns` wrote."""
    return load_model_file(path, {kind: model.restore for kind, model in MODELS.items()})


def build_models(methods: Sequence[str], recipe: str, parameters: Mapping[str, Any]) -> list[PatternModel]:
    """A model for each method, with those of the parameters that it has."""
    offered = [kind for kind in MODELS if not kind.startswith(_PAPER)]
    for method in methods:
        require(method in (*offered, "all"), f"There is no method {method!r}. Choose {', '.join(offered)} or all.")
    require(recipe in ("default", "paper"), f"There is no recipe {recipe!r}. Choose default or paper.")
    chosen = dict.fromkeys(kind for method in methods for kind in (offered if method == "all" else [method]))
    classes = [MODELS.get(_PAPER + kind, MODELS[kind]) if recipe == "paper" else MODELS[kind] for kind in chosen]
    taken = [{field.name for field in fields(model)} for model in classes]
    for name in parameters.keys() - {"seed"}:
        require(
            any(name in names for names in taken),
            f"--{name.replace('_', '-')} does not apply to {' or '.join(chosen)}.",
        )
    models = [
        model(**{name: parameters[name] for name in names & parameters.keys()})
        for model, names in zip(classes, taken, strict=True)
    ]
    for model in models:
        model.check()
    return models


def synthesize(
    model: PatternModel | str | os.PathLike[str], n: int, *, given: Mapping[str, str] | None = None, seed: int = 0
) -> pl.DataFrame:
    """A diary of `n` new days from a fitted VAE or its file, optionally for one value of an attribute."""
    fitted = model if isinstance(model, PatternModel) else load_pattern_model(model)
    if not isinstance(fitted, Generator):
        where = "" if fitted is model else f"{model}: "
        raise ModelError(
            f"{where}a {fitted.kind} model makes no new days. Fit one with `waystop patterns --method vae`."
        )
    return to_diary(fitted.sample(n, given=given, seed=seed))
