"""Putting fixes in order of vehicle and time."""

import numpy as np
import polars as pl

from waystop.core.arrays import Ints
from waystop.core.jit import in_threads, thread_count
from waystop.core.schema import FIXES
from waystop.core.tracks import Tracks


def ordered(fixes: pl.DataFrame) -> tuple[Tracks, int]:
    """Tracks that may still lack positions, and the number of fixes that came before their vehicle's last one.

    Fixes of the same time keep their order. Vehicles keep theirs if each has its rows together.
    """
    runs = _runs(fixes["vehicle"])
    late = 0
    if runs is None or _steps_back(fixes, runs):
        fixes = fixes[fixes["vehicle"].cast(pl.Categorical).to_frame().select(_grouped()).to_series()]
        runs = fixes["vehicle"].rle().struct.unnest()
        late = _steps_back(fixes, runs)
        if late:
            vehicle = np.repeat(np.arange(len(runs), dtype=np.uint32), runs["len"].to_numpy())
            keys = pl.DataFrame({"vehicle": vehicle, "time": fixes["time"]})
            fixes = fixes.drop("vehicle")[keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series()]
    time, lat, lon = in_threads(lambda name: fixes[name].to_physical().to_numpy(), ("time", "lat", "lon"))
    signals = pl.DataFrame([column for column in fixes if column.name not in FIXES])
    return Tracks(runs["value"].alias("vehicle"), _offsets(runs), time, lat, lon, signals), late


def _grouped() -> pl.Expr:
    return pl.arg_sort_by(pl.col("vehicle").to_physical(), maintain_order=True)


def _runs(vehicle: pl.Series) -> pl.DataFrame | None:
    """The name and length of each run of one vehicle's rows, or None if some vehicle has several runs."""
    size = len(vehicle) // thread_count() + 1
    parts = in_threads(lambda low: _run_starts(vehicle.slice(low, size + 1)) + low, range(0, len(vehicle), size))
    starts = np.concatenate([np.zeros(min(len(vehicle), 1), np.int64), *parts])
    names = vehicle.gather(starts)
    if names.n_unique() < len(names):
        return None
    return pl.DataFrame({"value": names, "len": np.diff(starts, append=len(vehicle))})


def _run_starts(vehicle: pl.Series) -> Ints:
    return (vehicle[1:] != vehicle[:-1]).arg_true().to_numpy().astype(np.int64) + 1


def _offsets(runs: pl.DataFrame) -> Ints:
    return np.concatenate([[0], np.cumsum(runs["len"].to_numpy(), dtype=np.int64)])


def _steps_back(fixes: pl.DataFrame, runs: pl.DataFrame) -> int:
    time = fixes["time"].to_physical()
    back = time[1:] < time[:-1]
    return int(back.sum() - back.gather(_offsets(runs)[1:-1] - 1).sum())
