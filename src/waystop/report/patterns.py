"""The report of `waystop patterns`."""

import os
from typing import Any

from waystop.patterns.result import Patterns
from waystop.report import summary
from waystop.report.chart import Figure
from waystop.report.page import write_page
from waystop.report.palette import palette_for
from waystop.report.pattern_charts import (
    MAX_DAY_TYPES,
    MAX_DAYS,
    MAX_EIGENBEHAVIOURS,
    MAX_UNUSUAL,
    MAX_VEHICLES,
    model_charts,
    pattern_charts,
)

_LISTED_VEHICLES = 12


def write_patterns_report(path: str | os.PathLike[str], patterns: Patterns) -> None:
    """Write the report."""
    charts = patterns_charts(patterns)
    context = {
        "headlines": summary.pattern_headlines(patterns),
        "findings": summary.pattern_findings(patterns),
        "charts": charts,
        "palette": palette_for(patterns.slots.layout.labels),
        "patterns": pattern_tables(patterns),
        "metrics": patterns.metrics,
        "comparison": patterns.comparison.to_dicts(),
        "slot_s": patterns.slots.layout.slot.total_seconds(),
        "max_days": MAX_DAYS,
    }
    write_page(path, "patterns.html", context, [], {"charts": charts})


def patterns_charts(patterns: Patterns) -> dict[str, Figure]:
    """All figures of the report, by name."""
    palette = palette_for(patterns.slots.layout.labels)
    return model_charts(patterns, palette) | pattern_charts(patterns, palette)


def pattern_tables(patterns: Patterns) -> dict[str, Any]:
    """What stands beside the figures of `pattern_charts`."""
    most_days = patterns.signatures.sort("days", descending=True, maintain_order=True)
    return {
        "period": summary.period(patterns),
        "rows": len(patterns.slots),
        "partial": patterns.slots.partial_days,
        "activities": [
            name for name, row in zip(patterns.slots.layout.labels, patterns.rhythm, strict=True) if row.any()
        ],
        "type_count": len(patterns.day_types),
        "types": patterns.day_types.head(MAX_DAY_TYPES).to_dicts(),
        "eigenbehaviours": patterns.eigenbehaviours.head(MAX_EIGENBEHAVIOURS).to_dicts(),
        "vehicle_count": len(most_days),
        "vehicles_drawn": min(len(most_days), MAX_VEHICLES),
        "vehicles": most_days.head(_LISTED_VEHICLES).to_dicts(),
        "unusual": patterns.unusual_days.head(MAX_UNUSUAL).to_dicts(),
    }
