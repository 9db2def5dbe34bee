"""Signals that come apart from the fixes, set beside them. A value is held forward, never back."""

from collections.abc import Mapping

import polars as pl

from waystop.core.schema import KNOWN_SIGNALS, REAL, SECOND_US
from waystop.reading import positions
from waystop.reading.columns import Signal, with_any_door
from waystop.reading.roles import Match

# The place of a row among all that were read.
ORDER = "#order"

_BUS_AGE_US = 3 * SECOND_US
_SHOWN_WITHIN = "5s"


def hold(
    fixes: pl.DataFrame, events: pl.DataFrame, signals: list[Signal], roles: Mapping[str, Match], crs: str | None
) -> pl.DataFrame:
    """The fixes with the latest value of each signal. `roles` names the signals that give lat and lon, if any do."""
    by_name = {name: rows for (name,), rows in events.partition_by("name", as_dict=True).items()}
    none = events.clear()
    if "lat" in roles:
        lat, lon = (
            by_name.get(roles[role].name, none).select("vehicle", "time", pl.col("value").alias(roles[role].name))
            for role in ("lat", "lon")
        )
        pairs = lat.join_asof(lon, on="time", by="vehicle", strategy="nearest", tolerance="1s", check_sortedness=False)
        place = positions.in_degrees(*positions.coordinates(pairs, roles), roles, crs)
        fixes = pl.concat([fixes, pairs.select("vehicle", "time").hstack(place)], how="diagonal")
    held = {}
    for signal in signals:
        rows = by_name.get(signal.source, none)
        held[signal.target] = _with_expiry(
            rows.select("vehicle", "time", value=signal.read(rows["value"])).drop_nulls()
        )
    fixes = fixes.sort("time", maintain_order=True)
    unseen = [_unseen_changes(held[name], fixes) for name in held if KNOWN_SIGNALS.get(name, REAL) != REAL]
    changes = pl.concat([none.select("vehicle", "time"), *unseen]).unique(maintain_order=True)
    fixes = pl.concat([fixes, changes], how="diagonal").sort("time", maintain_order=True)
    for name, rows in held.items():
        latest = fixes.select("vehicle", "time").join_asof(rows, on="time", by="vehicle", check_sortedness=False)
        value = latest.select(pl.when(pl.col("until").is_null() | (pl.col("time") <= pl.col("until"))).then("value"))
        fixes = fixes.with_columns(
            (pl.coalesce(name, value.to_series()) if name in fixes else value.to_series()).alias(name)
        )
    return with_any_door(fixes.sort(ORDER, nulls_last=True, maintain_order=True) if ORDER in fixes else fixes)


def _with_expiry(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with `until`. A measurement, or a state that a bus repeats, expires; a state sent on change does not."""
    value = pl.col("value")
    interval_us = pl.col("time").diff().dt.total_microseconds().median().fill_null(0)
    is_repeated = ((value == value.shift()).mean().fill_null(0) > 0.5) & (interval_us <= _BUS_AGE_US)
    is_measure = ~value.is_in([0.0, 1.0]).all() if rows["value"].dtype == REAL else pl.lit(False)
    age_us = pl.when(is_repeated | is_measure).then(pl.max_horizontal(3 * interval_us, _BUS_AGE_US)).over("vehicle")
    return rows.with_columns(until=pl.col("time") + age_us.cast(pl.Int64).cast(pl.Duration("us")))


def _unseen_changes(rows: pl.DataFrame, fixes: pl.DataFrame) -> pl.DataFrame:
    """Changes of state that no fix follows, such as the ignition going off as the logger falls silent."""
    changes = rows.filter((pl.col("value") != pl.col("value").shift()).over("vehicle")).select("vehicle", "time")
    marks = fixes.select("vehicle", "time", seen=True)
    following = changes.join_asof(
        marks, on="time", by="vehicle", strategy="forward", tolerance=_SHOWN_WITHIN, check_sortedness=False
    )
    return following.filter(pl.col("seen").is_null()).drop("seen")
