"""What the distance between fixes tells: the units of speed and odometer, and whether the rows make one track."""

import logging
import math
from collections.abc import Iterable

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import SECOND_US, seconds
from waystop.core.sphere import distance_between
from waystop.reading.roles import LENGTHS, RADIANS, SPEEDS, Unit

log = logging.getLogger("waystop")

# A signal has such a name until its unit is settled, and keeps it if that cannot be done.
UNSETTLED = {"speed_mps": "speed_unit_unknown", "odometer_m": "odometer_unit_unknown"}

_SAMPLE_ROWS = 100_000
_STEP_S = 10  # Over shorter steps, noise adds to the distance.
_STRETCH_M = 3000  # An odometer may count whole kilometres.


def sample(frames: Iterable[pl.DataFrame], names: list[str]) -> pl.DataFrame:
    """Whole hours of some vehicles, the same however the rows are ordered and cut."""
    hour = pl.struct("vehicle", pl.col("time").dt.truncate("1h")).hash()
    kept = pl.DataFrame()
    for frame in frames:
        rows = frame.select(name for name in dict.fromkeys(("vehicle", "time", "lat", "lon", *names)) if name in frame)
        kept = pl.concat([kept, rows.with_columns(hour.alias("#hour"))], how="diagonal_relaxed")
        if len(kept) > _SAMPLE_ROWS:
            kept = kept.bottom_k(_SAMPLE_ROWS, by=["#hour", "time", "lat", "lon"])
    return kept


def _steps(fixes: pl.DataFrame, step_s: int = _STEP_S) -> pl.DataFrame:
    """Fixes at least about `step_s` apart, with the metres and seconds since the one before."""
    lat, lon, time = pl.col("lat"), pl.col("lon"), pl.col("time")
    same = pl.col("vehicle") == pl.col("vehicle").shift()
    placed = fixes.filter(lat != 0, lon.is_not_null()).sort("vehicle", "time", "lat", "lon")
    if step_s:
        placed = placed.filter((~same | ((time.dt.epoch() // (step_s * SECOND_US)).diff() != 0)).fill_null(True))
    metres = pl.when(same).then(distance_between(lat.shift(), lon.shift(), lat, lon))
    return placed.with_columns(metres.alias("#m"), pl.when(same).then(seconds(time.shift(), time)).alias("#s"))


def unit_by_distance(fixes: pl.DataFrame, role: str, name: str, likely: Unit | None = None) -> Unit | None:
    """The unit in which a speed or odometer agrees with the positions, if one does. `likely` wins a near tie."""
    steps = _steps(fixes.drop_nulls(name))
    value, metres, elapsed = pl.col(name), pl.col("#m"), pl.col("#s")
    if role == "speed_mps":
        # Steady, fast and short steps are the straightest.
        mean = (value + value.shift()) / 2
        steady = steps.with_columns(ratio=metres / elapsed / mean).filter(
            value.diff().abs() <= 0.25 * mean, mean > 0, elapsed.is_between(1, 300), metres > 20
        )
        ratios = steady.filter(value >= value.median(), elapsed <= 2 * elapsed.median())["ratio"]
        units, least = SPEEDS, 2
    else:
        moving = steps.with_columns(rise=value.diff()).filter(elapsed <= 600, metres > 30)
        sums = moving.group_by(stretch=metres.cum_sum() // _STRETCH_M).agg(metres.sum(), pl.col("rise").sum())
        ratios = sums.filter(metres > 500, pl.col("rise") > 0).select(metres / pl.col("rise")).to_series()
        units, least = {pattern: unit for pattern, unit in LENGTHS.items() if unit.factor >= 1}, 1
    if len(ratios) < least:
        return None
    ratio = float(ratios.median())  # type: ignore[arg-type]
    best = min(units.values(), key=lambda unit: abs(math.log(ratio / unit.factor)) - 0.14 * (unit == likely))
    return best if 0.72 < ratio / best.factor < 1.2 else None


def warn_if_unsettled(file: str, column: str, role: str, unit: Unit | None) -> None:
    """Say that a unit could not be settled, and how to declare it."""
    if unit is None:
        declared = "speed_kmh" if role == "speed_mps" else "odometer_km"
        message = "%s: the fixes do not show the unit of %s, so it is not used. Declare it, as in --column %s=%s"
        log.warning(message, file, column, declared, column)


def check_not_radians(fixes: pl.DataFrame) -> None:
    """Refuse positions that, as degrees, creep about the sea near (0, 0) and, as radians, move as vehicles do."""
    if not (fixes["lat"].abs() <= math.pi / 2).all() or not (fixes["lon"].abs() <= 2 * math.pi).all():
        return
    top_mps = _steps(fixes).select((pl.col("#m") / pl.col("#s")).quantile(0.98)).item()
    if top_mps is not None and 2 < top_mps * RADIANS.factor < 65:
        raise InputError(
            f"the positions look like radians. As degrees they lie at sea and move at no more than {top_mps:.2f} m/s, "
            f"{RADIANS.factor:.0f} times too slowly. Add --crs radians (or, if they are degrees, --crs EPSG:4326)."
        )


def is_tangled(fixes: pl.DataFrame) -> bool:
    """Whether a vehicle keeps leaping about, as it seems to when the rows of several are taken for one."""
    steps = _steps(fixes, 0).drop_nulls("#m")
    leaps, hops = ((steps["#m"] > metres + mps * steps["#s"]).sum() for metres, mps in ((300, 100), (30, 60)))
    return leaps > max(5, 0.05 * len(steps)) or hops > max(5, 0.3 * len(steps))
