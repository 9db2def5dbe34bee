"""Training a model by one of the recipes."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import polars as pl

from waystop.activities.model import Model
from waystop.core.errors import require
from waystop.halts.detector import Detector
from waystop.reading.columns import doors_of
from waystop.reading.fixes import read
from waystop.training.avpe.recipe import train_avpe
from waystop.training.boosted.recipe import train_boosted
from waystop.training.labels import check_classes, labelled
from waystop.training.signal_labels import labels_from_signal
from waystop.training.signals import signal_name, with_signals

RECIPES = ("default", "avpe")


def train(
    fixes: Any,
    labels: Any = None,
    *,
    label_from: str | None = None,
    recipe: str = "default",
    signals: Sequence[str] | None = None,
    detector: str | Detector | None = None,
    merge_within: timedelta | None = None,
    classifier: str | None = None,
    seed: int = 0,
) -> Model:
    """Learn to tell stops from traffic, from labels or from an on/off signal that marks the stops.

    signals: the signals to learn from. By default all; `[]` is GPS alone. `label_from` is never among them.
    detector, merge_within, classifier: for the recipe `avpe` only; by default "gve", 5 s and "forest". The names
        "gve", "sta" and "cbsmot" are tuned first, and a detector object is used as it is.
    """
    require(recipe in RECIPES, f"There is no recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
    require((labels is None) != (label_from is None), "Give either --labels FILE or --label-from SIGNAL.")
    given = {"detector": detector, "merge_within": merge_within, "classifier": classifier}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    require(recipe == "avpe" or not options, "--detector, --merge and --classifier are for --recipe avpe only.")

    if label_from is None:
        fixes, labels = labelled(fixes, labels)
        require(labels["purposeful"].any(), "The labels hold one class: none is of a stop. Label the stops too.")
    else:
        fixes = read(fixes)
        label_from, wanted = signal_name(fixes, label_from), [signal_name(fixes, name) for name in signals or ()]
        require(label_from not in wanted, f"{label_from} makes the labels, so leave it out of --signals.")
        labels = labels_from_signal(fixes, label_from)
        check_classes(labels, f"--label-from {label_from}")
        fixes = fixes.filter(pl.col("vehicle").is_in(labels["vehicle"].unique().implode()))
        # `door_open` is made from the single doors, so any of them would give the others away.
        doors = doors_of(fixes)
        hidden = set(doors) - set(wanted) if label_from in doors else {label_from}
        for name in hidden:
            fixes.drop_in_place(name)
    fixes = with_signals(fixes, signals)
    if recipe == "avpe":
        return train_avpe(fixes, labels, seed=seed, **options)
    return train_boosted(fixes, labels, seed=seed)
