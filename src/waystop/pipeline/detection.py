"""Halts alone, with no verdict on them."""

from typing import Any

import numpy as np
import polars as pl

from waystop.cleaning.clean import cleaned, located
from waystop.cleaning.order import Batch, batches
from waystop.core.arrays import Array
from waystop.core.schema import TIME, seconds
from waystop.core.threads import in_threads
from waystop.halts.detector import Detector
from waystop.halts.registry import as_detector
from waystop.halts.standstills import Standstills
from waystop.halts.survey import centres
from waystop.reading.fixes import read


def find_halts(fixes: Any, detector: str | Detector = "standstills", *, clean: bool | None = None) -> pl.DataFrame:
    """Where vehicles stood or crept, for whatever reason: vehicle, start, end, duration_s, lat, lon and fixes.

    waystop's own detector works on cleaned fixes. The published ones see every fix that has a position, as in
    their papers, so that results can be compared. `clean` overrides either.
    """
    detector = as_detector(detector)
    clean = isinstance(detector, Standstills) if clean is None else clean
    found = in_threads(lambda batch: _halts(batch, clean, detector), batches(read(fixes)), "Finding halts")
    vehicles, columns = zip(*found, strict=True)
    start, end, lat, lon, count = map(np.concatenate, zip(*columns, strict=True))
    halts = pl.DataFrame({"vehicle": pl.concat(vehicles), "start": start, "end": end}).cast(
        {"start": TIME, "end": TIME}
    )
    return halts.with_columns(duration_s=seconds(), lat=lat, lon=lon, fixes=count)


def _halts(batch: Batch, clean: bool, detector: Detector) -> tuple[pl.Series, tuple[Array, ...]]:
    tracks, _ = batch.ordered()
    tracks = cleaned(tracks)[0] if clean else located(tracks)
    spans = detector.detect(tracks).joined()
    vehicles = tracks.vehicles.gather(tracks.vehicle_of(spans.first))
    return vehicles, (spans.start, spans.end, *centres(tracks, spans), spans.last - spans.first + 1)
