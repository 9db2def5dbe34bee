"""Labels made from a signal that marks the stops."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from waystop.cleaning.clean import to_tracks
from waystop.core import schema
from waystop.core.errors import require
from waystop.halts.merging import Merged
from waystop.halts.standstills import Standstills
from waystop.reading.fixes import read
from waystop.training.signals import signal_name

# A door that opens between two fixes goes unseen, and must not make traffic of a whole night.
MAX_TRAFFIC_S = 900


def labels_from_signal(fixes: Any, signal: str) -> pl.DataFrame:
    """Label the standstills of the vehicles that report a binary signal: `stop` if it was on, else `traffic`.

    For `ignition`, off is the sign of a stop. A standstill of over a quarter of an hour is a stop in any case.
    """
    fixes = read(fixes)
    signal = signal_name(fixes, signal)
    binary = [each.name for each in fixes if each.name not in schema.FIXES | schema.QUALITY and _is_binary(each)]
    require(
        signal in binary,
        f"Cannot label from {signal!r}: it must be an on/off signal. The fixes have {', '.join(binary) or 'none'}.",
    )
    tracks = to_tracks(fixes)
    spans = Merged(Standstills(creep_mps=0), timedelta(seconds=3)).detect(tracks)
    vehicle = tracks.vehicle_of(np.arange(len(tracks)))
    state = pl.DataFrame({"vehicle": vehicle, "on": tracks.signals[signal]})
    on = state.select(pl.col("on").forward_fill().over("vehicle")).to_series().cast(pl.Float64).to_numpy()

    def seen(value: bool) -> pl.Series:
        count = np.r_[0, np.cumsum(on == value)]
        return pl.Series(count[spans.last + 1] > count[spans.first])

    stop = seen(signal != "ignition") | pl.Series(spans.end - spans.start > MAX_TRAFFIC_S * schema.SECOND_US)
    labels = pl.select(
        vehicle=tracks.vehicles.gather(vehicle[spans.first]),
        start=pl.Series(spans.start),
        end=pl.Series(spans.end),
        activity=pl.when(stop).then(pl.lit("stop")).otherwise(pl.lit("traffic")),
        purposeful=stop,
    )
    return schema.conform(labels.filter(seen(True) | seen(False)), schema.LABELS)


def _is_binary(values: pl.Series) -> bool:
    return values.dtype != pl.String and values.count() > 0 and values.cast(pl.Float64).is_in([0.0, 1.0]).all()
