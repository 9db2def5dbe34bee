"""Sets of time on a `Timeline`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.arrays import Ints


@dataclass(frozen=True)
class Periods:
    """Spans in order that do not overlap. Each holds its start and not its end."""

    start: Ints
    end: Ints

    @classmethod
    def of(cls, table: pl.DataFrame, where: pl.Expr | None = None) -> "Periods":
        """The rows of a table that is on the timeline, or those that meet a condition."""
        spans = table if where is None else table.select("start", "end").filter(table.select(where).to_series())
        return cls(spans["start"].to_numpy(), spans["end"].to_numpy())

    def holding(self, moments: Ints) -> Ints:
        """The number of the span that holds each moment, or -1."""
        at = np.searchsorted(self.start, moments, side="right") - 1
        return np.where(moments < np.append(self.end, 0)[at], at, -1)

    def seconds_in(self, others: "Periods") -> Ints:
        """How much of each of the other spans these cover."""
        return self.seconds_before(others.end) - self.seconds_before(others.start)

    def pieces(self, *moments: Ints) -> "Periods":
        """These spans, cut at the moments. Spans of no duration vanish."""
        edges = np.sort(np.concatenate([self.start, self.end, *moments]), kind="stable")  # Quick on sorted runs.
        start, end = edges[:-1], edges[1:]
        start, end = start[start < end], end[start < end]
        inside = self.holding(start) >= 0
        return Periods(start[inside], end[inside])

    def without(self, others: "Periods") -> "Periods":
        """What the others leave of these spans."""
        pieces = self.pieces(others.start, others.end)
        free = others.holding(pieces.start) < 0
        return Periods(pieces.start[free], pieces.end[free])

    def seconds_before(self, moments: Ints) -> Ints:
        """How much these spans cover up to each moment."""
        begun = np.searchsorted(self.start, moments, side="right")
        total = np.concatenate([[0], np.cumsum(self.end - self.start)])
        still_to_come = np.maximum(np.concatenate([[0], self.end])[begun] - moments, 0)
        return np.asarray(total[begun] - still_to_come)
