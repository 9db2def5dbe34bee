"""How inputs are read, and how good they are."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from waystop.cleaning.clean import cleaned
from waystop.cleaning.order import Batch, batches
from waystop.core.progress import progress
from waystop.core.schema import FIXES, SECOND_US, TIME
from waystop.core.threads import in_threads
from waystop.core.tracks import Tracks
from waystop.reading.fixes import Paths, open_fixes
from waystop.reading.shelves import Shelves

GAP_S = 600
_MOST_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Inspection:
    """What `inspect` found. Printing it gives the report that the command shows."""

    inputs: list[dict[str, Any]]
    vehicles: pl.DataFrame
    signals: pl.DataFrame
    dropped: dict[str, int]

    def __repr__(self) -> str:
        parts = [_describe(summary) for summary in self.inputs[:_MOST_SHOWN]]
        if len(self.inputs) > _MOST_SHOWN:
            parts.append(f"and {len(self.inputs) - _MOST_SHOWN:,} more inputs")
        vehicles = self.vehicles.with_columns(pl.col("start", "end").dt.to_string("%Y-%m-%d %H:%M:%SZ"))
        totals = f"Vehicles: {len(vehicles):,}, with {vehicles['fixes'].sum():,} usable fixes"
        if len(vehicles):
            totals += f" from {vehicles['start'].min()!s} to {vehicles['end'].max()!s}"
        parts.append(f"{totals}. A gap is a silence of over {GAP_S // 60} minutes.\n{_table(vehicles)}")
        parts.append(f"Signals: {len(self.signals)}\n{_table(self.signals)}" if len(self.signals) else "Signals: none")
        causes = "".join(f"\n  {count:,} {cause.replace('_', ' ')}" for cause, count in self.dropped.items())
        parts.append(f"Rows that cleaning would drop:{causes or ' none'}")
        return "\n\n".join(parts)


def inspect(
    inputs: Any,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Paths | None = None,
    dates: str | None = None,
) -> Inspection:
    """Which column took which role, each vehicle's sampling and gaps, the signals, and what cleaning would drop."""
    source = open_fixes(inputs, timezone=timezone, columns=columns, crs=crs, dbc=dbc, dates=dates)
    dropped: Counter[str] = Counter()
    filled: Counter[str] = Counter()
    kinds: dict[str, str] = {}
    vehicles = []
    with closing(Shelves()) as shelves:
        for chunk in progress(source.chunks(), "Reading", unit="chunk"):
            shelves.add("fixes", chunk)
            for signal in chunk.drop(*FIXES):
                filled[signal.name] += signal.count()
                kinds[signal.name] = {"Boolean": "flag", "Float64": "number"}.get(str(signal.dtype), "text")
        for fixes, _ in shelves.groups():
            for sampling, causes in in_threads(_examine, batches(fixes)):
                dropped.update(causes)
                vehicles.append(sampling)
    rows = [(name, kinds[name], count) for name, count in filled.items()]
    signals = pl.DataFrame(rows, {"signal": pl.String, "type": pl.String, "values": pl.Int64}, orient="row")
    return Inspection(source.summary(), pl.concat(vehicles).sort("vehicle"), signals, dict(dropped))


def _examine(batch: Batch) -> tuple[pl.DataFrame, Counter[str]]:
    tracks, dropped, _ = cleaned(batch.ordered()[0])
    return _sampling(tracks), dropped


def _sampling(tracks: Tracks) -> pl.DataFrame:
    numbers = np.repeat(np.arange(len(tracks.vehicles)), np.diff(tracks.offsets))
    time = pl.col("time")
    step_s = time.diff() / SECOND_US
    found = (
        pl.DataFrame({"number": numbers, "time": tracks.time})
        .group_by("number", maintain_order=True)
        .agg(
            fixes=pl.len(),
            start=time.first().cast(TIME),
            end=time.last().cast(TIME),
            interval_s=step_s.median().round(2),
            gaps=(step_s > GAP_S).sum(),
            longest_silence_s=step_s.max().round(),
        )
    )
    return found.drop("number").insert_column(0, tracks.vehicles.alias("vehicle"))


def _describe(summary: dict[str, Any]) -> str:
    lines = [f"{summary['path']}: {summary['format']}, {summary['rows']:,} rows"]
    if "vehicle" not in summary["columns"]:
        lines.append(f"  {'vehicle':<14} (named after the file)")
    for role, column in summary["columns"].items():
        lines.append(f"  {role:<14} {column['name']}" + (f"  [{column['unit']}]" if column["unit"] else ""))
    for key, label in (("skipped", "rows skipped"), ("unreadable", "cells unreadable")):
        for cause, entry in summary[key].items():
            lines.append(f"  {entry['count']:,} {label} {cause}, first on lines {', '.join(map(str, entry['lines']))}")
    return "\n".join(lines)


def _table(table: pl.DataFrame) -> str:
    shown = table.head(2 * _MOST_SHOWN)
    rows = [shown.columns, *([("" if cell is None else str(cell)) for cell in row] for row in shown.rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [f"  and {len(table) - len(shown):,} more"] * (len(table) > len(shown)))
