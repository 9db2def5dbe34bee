"""The reports' figures as Plotly objects, for notebooks and papers."""

from typing import TYPE_CHECKING

from waystop.diaries.account import Account
from waystop.patterns.result import Patterns
from waystop.report.chart import Figure
from waystop.report.days import LocalDays
from waystop.report.fleet import fleet_palette, report_charts
from waystop.report.patterns import patterns_charts

if TYPE_CHECKING:
    from plotly import graph_objects


def fleet_figures(account: Account, patterns: Patterns | None) -> dict[str, "graph_objects.Figure"]:
    """The figures of a run's report, by name."""
    local = LocalDays.of(account.diary)
    return _in_plotly(report_charts(account, local, patterns, fleet_palette(account, local, patterns)))


def pattern_figures(patterns: Patterns) -> dict[str, "graph_objects.Figure"]:
    """The figures of the report of `waystop patterns`, by name."""
    return _in_plotly(patterns_charts(patterns))


def _in_plotly(charts: dict[str, Figure]) -> dict[str, "graph_objects.Figure"]:
    from plotly import graph_objects

    return {name: graph_objects.Figure(chart).update_layout(template="none") for name, chart in charts.items()}
