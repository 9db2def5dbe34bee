"""The pattern models, by the kind that their files carry."""

import os

from waystop.core.modelfile import load_model_file
from waystop.patterns.model import PatternModel
from waystop.patterns.pca import PCA

MODELS: dict[str, type[PatternModel]] = {model.kind: model for model in (PCA,)}


def load_pattern_model(path: str | os.PathLike[str]) -> PatternModel:
    """A model that `save` or `waystop patterns` wrote."""
    return load_model_file(path, {kind: model.restore for kind, model in MODELS.items()})
