"""What a run gives, and its files."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from waystop.core.atomic import new_files
from waystop.core.threads import in_threads
from waystop.diaries.account import Account
from waystop.output.tables import check_format, write_tables
from waystop.patterns.result import Patterns
from waystop.pipeline.folder import RECORD, TABLES, files_of_earlier_run
from waystop.report import summary


@dataclass(frozen=True, repr=False)
class Result(Account):
    """The tables of a run, its patterns (None if there were too few days), and the `record` that run.json holds."""

    patterns: Patterns | None
    record: dict[str, Any]
    labels: pl.DataFrame | None

    def __repr__(self) -> str:
        return summary.summary_text(self, self.patterns)

    def _repr_html_(self) -> str:
        return summary.summary_html(self, self.patterns)

    def figures(self) -> dict[str, Any]:
        """The report's figures by name, as Plotly figures."""
        from waystop.report.figures import fleet_figures

        return fleet_figures(self, self.patterns)

    def write(self, folder: str | os.PathLike[str], format: str = "csv") -> None:
        """Write the tables, report.html and run.json. They replace an earlier run's, all together or not at all."""
        from waystop.report.fleet import write_fleet_report

        check_format(format)
        tables = {name: getattr(self, name) for name in TABLES} | (self.patterns.tables() if self.patterns else {})
        with new_files(folder, outdated=files_of_earlier_run(Path(folder))) as scratch:
            jobs: tuple[Callable[[], None], ...] = (
                lambda: write_fleet_report(scratch / "report.html", self, self.patterns, self.record, self.labels),
                lambda: write_tables(tables, scratch, format),
                # Always CSV, since it is there to be edited and given to --sites.
                lambda: write_tables({"unnamed_sites": self.unnamed_sites}, scratch, "csv"),
            )
            in_threads(lambda job: job(), jobs)
            record = self.record | {"files": sorted(path.name for path in scratch.iterdir())}
            (scratch / RECORD).write_text(json.dumps(record, indent=2, default=str) + "\n")
