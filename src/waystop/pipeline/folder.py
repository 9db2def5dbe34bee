"""Which files in an output folder are a run's."""

import json
from contextlib import suppress
from pathlib import Path

from waystop.output.tables import WORKBOOK

TABLES = ("stops", "halts", "trips", "places", "diary", "days", "hotspots", "vehicles")
RECORD = "run.json"


def files_of_earlier_run(folder: Path) -> list[str]:
    """The names that the folder's run.json lists, if it has one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [str(name) for name in json.loads((folder / RECORD).read_text())["files"]]
    return []


def files_to_replace(folder: Path, format: str) -> list[Path]:
    """What a new run would remove or write over."""
    tables = [WORKBOOK] if format == "xlsx" else [f"{name}.{format}" for name in TABLES]
    return [folder / name for name in (*files_of_earlier_run(folder), *tables, "unnamed_sites.csv")]
