"""Fixes from files and tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from waystop.core.schema import FIXES
from waystop.reading.tables import instants, listed, load


@dataclass
class Source:
    """Inputs that can be read piece by piece."""

    inputs: list[Any]
    timezone: str | None
    _summary: list[dict[str, Any]] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [Path(item) for item in self.inputs if isinstance(item, str | Path)]

    def chunks(self) -> Iterator[pl.DataFrame]:
        self._summary = []
        for item in self.inputs:
            table = load(item)
            path = str(item) if isinstance(item, str | Path) else "table"
            if "vehicle" not in table.columns:
                table = table.with_columns(vehicle=pl.lit(Path(path).stem))
            if any(table.schema[name] != kind for name, kind in FIXES.items()):
                table = table.with_columns(instants(table["time"], self.timezone)).cast(dict(FIXES))
            columns = {role: {"name": role, "unit": None} for role in FIXES}
            self._summary.append(
                {"path": path, "format": "table", "rows": len(table), "skipped": {}, "columns": columns}
            )
            yield table.select(*FIXES, pl.exclude(*FIXES))

    def summary(self) -> list[dict[str, Any]]:
        return self._summary


def open_fixes(
    inputs: Any,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Any = None,
    dates: str | None = None,
) -> Source:
    return Source(listed(inputs), timezone)


def read(
    inputs: Any,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Any = None,
    dates: str | None = None,
) -> pl.DataFrame:
    return pl.concat(open_fixes(inputs, timezone=timezone).chunks(), how="diagonal_relaxed")
