"""Joining halts that follow each other closely."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from waystop.core.errors import require
from waystop.core.tracks import Tracks
from waystop.halts.detector import Detector, Spans


@dataclass(frozen=True)
class Merged:
    """Another detector's halts, joined with the fixes between them wherever they are less than `within` apart."""

    detector: Detector
    within: timedelta

    def detect(self, tracks: Tracks) -> Spans:
        require(isinstance(self.within, timedelta), "within must be a timedelta.")
        spans = self.detector.detect(tracks)
        apart = spans.start[1:] - spans.end[:-1] >= self.within / timedelta(microseconds=1)
        return spans.joined(apart | (np.diff(tracks.vehicle_of(spans.first)) > 0))
