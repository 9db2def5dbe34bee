"""How far the vehicles drove between any two moments."""

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.diaries.periods import Periods
from waystop.diaries.timeline import Timeline


class Odometer:
    """Distance is known at the ends of the logs and of the halts that were found, and is spread evenly between.

    None of it falls in the `added` stops, which a label put where no halt was found.
    """

    def __init__(self, timeline: Timeline, found: pl.DataFrame, added: Periods) -> None:
        logs, total_m = timeline.logs, timeline.vehicles["distance_m"]
        moments = np.concatenate([logs.start, found["start"], found["end"], logs.end])
        metres = np.concatenate([np.zeros(len(total_m)), found["driven_m"], found["driven_end_m"], total_m])
        order = np.argsort(moments, kind="stable")
        self._added, self._metres = added, metres[order]
        self._moments = self._skipping_added(moments[order])

    def distance_m(self, spans: Periods) -> Floats:
        """The distance in each span."""
        if not len(spans.start):
            return np.empty(0)
        start_m, end_m = (
            np.interp(self._skipping_added(edge), self._moments, self._metres) for edge in (spans.start, spans.end)
        )
        return np.asarray(end_m - start_m)

    def _skipping_added(self, moments: Ints) -> Ints:
        return moments - self._added.seconds_before(moments)
