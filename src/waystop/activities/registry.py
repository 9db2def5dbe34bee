"""Models by name or from a file."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from waystop.activities.avpe.model import AvpeModel
from waystop.activities.boosted.model import BoostedModel
from waystop.activities.model import Model
from waystop.core.errors import ModelError
from waystop.core.modelfile import Arrays, Settings, load_model_file

BUILT_IN = {name: Path(__file__).with_name("models") / f"{name}.waystop" for name in ("default", "bus")}
KINDS: dict[str, Callable[[Settings, Arrays], Model]] = {
    "boosted": BoostedModel.build,
    "avpe": AvpeModel.build,
}


def load_model(model: str | os.PathLike[str] | Model = "default") -> Model:
    """A built-in model by name (`default` or `bus`), the model in a file, or the model that is given."""
    if not isinstance(model, str | os.PathLike):
        return model
    if isinstance(model, str) and model in BUILT_IN:
        return built_in(model)
    if not Path(model).exists():
        raise ModelError(f"{model}: there is no such model. Give {', '.join(BUILT_IN)} or a file from `waystop train`.")
    return load_model_file(model, KINDS)


@cache
def built_in(name: str) -> BoostedModel:
    """One of BUILT_IN, loaded once."""
    return load_model_file(BUILT_IN[name], {"boosted": BoostedModel.build})
