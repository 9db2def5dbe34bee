"""What a model that tells stops from traffic is."""

import os
from typing import Protocol

import polars as pl

from waystop.core.tracks import Tracks
from waystop.halts.detector import Detector, Spans

# Columns named so hold the probability of one activity each.
PROBABILITY = "p:"


class Model(Protocol):
    """Gives each halt an activity, in two steps, so that only the first needs the fixes."""

    @property
    def detector(self) -> Detector:
        """The detector that the model learned with."""
        ...

    @property
    def importances(self) -> dict[str, float]:
        """The features that mattered, most first."""
        ...

    def judge(self, tracks: Tracks, spans: Spans) -> pl.DataFrame:
        """A row for each span, from its own vehicle alone, with whatever `decide` needs."""
        ...

    def decide(self, halts: pl.DataFrame, passes: pl.DataFrame) -> pl.DataFrame:
        """Whole halts, with the columns of FOUND_HALTS, VERDICT and the probabilities.

        `halts` has the columns of FOUND_HALTS and of `judge`, each vehicle's rows together and in order. They
        are those of all vehicles that can serve each other as context. Rows may be joined or dropped.
        """
        ...

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file."""
        ...
