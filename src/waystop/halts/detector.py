"""What a detector is, and what it finds."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from waystop.core.arrays import Bools, Ints
from waystop.core.tracks import Tracks


@dataclass(frozen=True)
class Spans:
    """Halts in order, as the rows first..last of some tracks and as times, which may reach past those fixes.

    A span that follows another without a break shares its first row with the other's last.
    """

    first: Ints
    last: Ints
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.first)

    @classmethod
    def of_rows(cls, tracks: Tracks, first: Ints, last: Ints) -> "Spans":
        """Spans that start and end at their own fixes."""
        first, last = first.astype(np.int64, copy=False), last.astype(np.int64, copy=False)
        return cls(first, last, tracks.time[first], tracks.time[last])

    def joined(self, apart: Bools | None = None) -> "Spans":
        """One span for each run of spans that are not `apart`; by default, that follow without a break."""
        apart = self.first[1:] != self.last[:-1] if apart is None else apart
        opens, closes = np.append(True, apart)[: len(self)], np.append(apart, True)[: len(self)]
        return Spans(self.first[opens], self.last[closes], self.start[opens], self.end[closes])


class Detector(Protocol):
    """A frozen dataclass that holds the parameters of one rule for finding halts."""

    def detect(self, tracks: Tracks) -> Spans:
        """The halts of these vehicles. Each vehicle's result depends on its own fixes alone."""
        ...
