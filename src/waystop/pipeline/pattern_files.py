"""The folder that `waystop patterns` writes."""

import json
import os

from waystop.core.atomic import new_files
from waystop.output.tables import write_tables
from waystop.patterns.diary import to_diary
from waystop.patterns.result import Patterns
from waystop.report.patterns import write_patterns_report

TABLES = ("codes", "eigenbehaviours", "day_types", "signatures", "unusual_days", "reconstruction")


def write_patterns(patterns: Patterns, folder: str | os.PathLike[str]) -> None:
    """Write the model, tables, metrics and report, all or none."""
    with new_files(folder) as scratch:
        patterns.model.save(scratch / "model.waystop")
        write_tables(patterns.tables() | {"reconstruction": to_diary(patterns.reconstruction())}, scratch, "csv")
        metrics = json.dumps(patterns.metrics, indent=1, ensure_ascii=False)
        (scratch / "metrics.json").write_text(metrics + "\n", encoding="utf-8")
        write_patterns_report(scratch / "report.html", patterns)
