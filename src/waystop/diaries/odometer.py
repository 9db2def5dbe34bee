"""How far the vehicles drove between any two moments."""

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.diaries.periods import Periods


class Odometer:
    """Distance is known at the ends of the logs and of the halts that were found, and is spread evenly between.

    None of it falls in the `added` stops, which a label put where no halt was found.
    """

    def __init__(self, logs: pl.DataFrame, found: pl.DataFrame, added: Periods) -> None:
        moments = np.concatenate([logs["start"], found["start"], found["end"], logs["end"]])
        metres = np.concatenate([np.zeros(len(logs)), found["driven_m"], found["driven_end_m"], logs["distance_m"]])
        order = np.argsort(moments, kind="stable")
        self._added = added
        self._moments, self._metres = self._skip_added(moments[order]).astype(float), metres[order]

    def distance_m(self, spans: Periods) -> Floats:
        """The distance in each span."""
        return self._reading_m(spans.end) - self._reading_m(spans.start)

    def _reading_m(self, moments: Ints) -> Floats:
        return np.interp(self._skip_added(moments), self._moments, self._metres) if len(moments) else np.empty(0)

    def _skip_added(self, moments: Ints) -> Ints:
        return moments - self._added.seconds_before(moments) if len(self._added.start) else moments
