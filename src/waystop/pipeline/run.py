"""The main job."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import polars as pl

from waystop.activities.model import Model
from waystop.activities.registry import load_model
from waystop.core.atomic import check_writable
from waystop.core.errors import InputError
from waystop.core.findings import Findings
from waystop.core.version import __version__
from waystop.diaries.account import Account, build_account, build_stops
from waystop.halts.detector import Detector
from waystop.halts.registry import as_detector, describe
from waystop.output.tables import check_format
from waystop.pipeline.execution import Job, work_folder
from waystop.pipeline.folder import files_to_replace
from waystop.pipeline.parts import Parts
from waystop.pipeline.stages import conclude
from waystop.reading.fixes import open_fixes
from waystop.reading.inputs import protect_inputs
from waystop.reading.labels import read_labels
from waystop.reading.sites import read_sites

if TYPE_CHECKING:
    from waystop.pipeline.result import Result

PathLike = str | os.PathLike[str]

log = logging.getLogger("waystop")


def run(
    fixes: Any,
    *,
    model: PathLike | Model = "default",
    detector: str | Detector | None = None,
    sites: Any = None,
    labels: Any = None,
    output: PathLike | None = None,
    format: str = "csv",
    scheduler: str | None = None,
    seed: int = 0,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Sequence[PathLike] | None = None,
    dates: str | None = None,
) -> "Result":
    """Stops, halts, trips, places, diary and patterns, from a table of fixes or from files of any size.

    With `output`, the result is also written there, and a large run that is interrupted can resume.
    The last five arguments are those of `read`.
    """
    check_format(format)
    folder = None if output is None else check_writable(output)
    reading = {"timezone": timezone, "columns": columns, "crs": crs, "dbc": dbc, "dates": dates}
    named = {"model": model, "sites": sites, "labels": labels}
    with _notes() as notes, work_folder(folder) as parts:
        job = _job(fixes, reading, model, detector)
        if folder is not None:
            protect_inputs(files_to_replace(folder, format), [*job.source.files, sites, labels])
        sites = None if sites is None else read_sites(sites)
        labels = None if labels is None else read_labels(labels, timezone=timezone, dates=dates)
        settings: dict[str, Any] = {name: _name(value) for name, value in named.items()}
        settings |= {"detector": describe(job.detector), **reading, "scheduler": scheduler, "seed": seed}
        record = {"version": __version__, "settings": settings}
        account = build_account(_find(job, parts, scheduler, record), sites=sites, labels=labels)
        result = _result(account, labels, record | {"notes": notes})
        if folder is not None:
            result.write(folder, format)
    return result


def find_stops(
    fixes: Any,
    *,
    model: PathLike | Model = "default",
    detector: str | Detector | None = None,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Sequence[PathLike] | None = None,
    dates: str | None = None,
) -> pl.DataFrame:
    """The stops of `run`, without the work for the rest."""
    reading = {"timezone": timezone, "columns": columns, "crs": crs, "dbc": dbc, "dates": dates}
    with work_folder(None) as parts:
        return build_stops(_find(_job(fixes, reading, model, detector), parts, None, {}))


def _job(fixes: Any, reading: dict[str, Any], model: PathLike | Model, detector: str | Detector | None) -> Job:
    model = load_model(model)
    return Job(open_fixes(fixes, **reading), reading, model, as_detector(detector or model.detector))


def _find(job: Job, parts: Parts, scheduler: str | None, record: dict[str, Any]) -> Findings:
    """The findings. What was read and dropped on the way is added to the `record`."""
    survey, inputs = job.run(parts, scheduler)
    findings = conclude(survey, job.model)
    dropped = findings.dropped
    causes = ", ".join(f"{rows:,} {cause.replace('_', ' ')}" for cause, rows in dropped.items())
    if dropped and findings.vehicles.is_empty():
        raise InputError(
            f"{inputs[0]['path']}: no usable fix is left ({causes}). See how the file is read with `waystop inspect`."
        )
    if dropped:
        log.info("Left out %s faulty fixes: %s.", f"{sum(dropped.values()):,}", causes)
    record |= {"inputs": inputs, "rows": _rows(findings, inputs)}
    return findings


def _result(account: Account, labels: Any, record: dict[str, Any]) -> "Result":
    # Imported here, so that `find_stops` loads neither the patterns nor the report.
    from waystop.patterns.discovery import find_patterns
    from waystop.patterns.model import TooFewDays
    from waystop.pipeline.result import Result

    patterns = None
    try:
        patterns = find_patterns(account.diary, seed=record["settings"]["seed"])
    except TooFewDays as error:
        log.warning("No patterns: %s", error)
    return Result(**vars(account), patterns=patterns, record=record, labels=labels)


def _rows(findings: Findings, inputs: list[dict[str, Any]]) -> dict[str, Any]:
    used = int(findings.vehicles["fixes"].sum())
    dropped = Counter(findings.dropped)
    for file in inputs:
        dropped.update({cause: skipped["count"] for cause, skipped in file["skipped"].items()})
    return {"read": used + dropped.total(), "used": used, "dropped": dict(dropped), "repaired": findings.repaired}


def _name(setting: Any) -> str | None:
    if isinstance(setting, str | os.PathLike):
        return str(setting)
    return None if setting is None else type(setting).__name__


@contextmanager
def _notes() -> Iterator[list[str]]:
    """The warnings given while the block runs. They still reach standard error."""
    notes: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            notes.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield notes
    finally:
        log.removeFilter(note)
