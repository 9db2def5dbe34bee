"""From the files, folders, globs and tables that a user gives, to tables."""

import glob
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from waystop.core.errors import InputError, OutputError, require
from waystop.reading.formats import frames, registry
from waystop.reading.roles import FIX_ROLES, matches
from waystop.reading.table import Request, Table, listing, names_of

log = logging.getLogger("waystop")

_PACKED = r"(?i)\.(gz|bz2|xz|zst|zip|snappy)\b"
_PART = r"(part[-_.].*|data_\d+|[0-9a-f]{32}-\d+|0\d*|\d)\.parquet"
_STARTED = r"(20\d\d)-(\d\d)-(\d\d)[ _]([012]\d)-([0-5]\d)-([0-5]\d)"
_EARLY_S = 600
_PROSE = r"(?i)(readme|licen[cs]e|notes?|changelog)(\.txt)?"


@dataclass(frozen=True)
class Input:
    """A file, or a table in memory. `vehicle` names the vehicle where no column does."""

    name: str
    vehicle: str
    path: Path | None = None
    frame: Any = None

    def load(self, request: Request) -> Table:
        """The table, with what its path adds: a column for each key=value folder, or the date of its times."""
        if self.path is None:
            return frames.load(self.frame)
        table = registry.load(self.path, request)
        keys = dict(part.split("=", 1) for part in self.path.parent.parts if re.fullmatch(r"\w+=.+", part))
        if keys and table.format == "Parquet":
            return table.mapped(partial(_with_keys, keys))
        if table.format == "CSV" and (start := re.search(_STARTED, self.path.name)):
            return _dated(table, datetime(*map(int, start.groups())))  # type: ignore[arg-type]
        return table


def _with_keys(keys: dict[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    values = {key: None if "__HIVE_DEFAULT" in value else unquote(value) for key, value in keys.items()}
    return frame.with_columns(pl.lit(values[key], pl.String).alias(key) for key in keys if key not in frame)


def _dated(table: Table, start: datetime) -> Table:
    """Car Scanner names a log after its start, and gives only the time of day, in seconds or as a clock shows it."""
    head = table.head()
    cells = pl.col(name := names_of(head)[0]).cast(pl.String)
    clock_s = cells.str.to_time("%T%.f", strict=False).cast(pl.Int64) / 1e9
    day_s = pl.coalesce(clock_s, cells.cast(pl.Float64, strict=False))
    start_s = start.hour * 3600 + start.minute * 60 + start.second
    since_s = pl.when(day_s < 2 * 86400).then((day_s - start_s + _EARLY_S) % 86400 - _EARLY_S)
    if name.lower() not in ("seconds", "time") or not head.select(since_s.min() < _EARLY_S).item():
        return table
    if any(match.name != name for role in ("time", "date") for match in matches(FIX_ROLES[role], head.columns)):
        return table
    return table.mapped(lambda frame: frame.with_columns((start + pl.duration(seconds=since_s)).alias(name)))


def gather(inputs: Any) -> list[Input]:
    """Every input once, in the order given."""
    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    require(bool(items), "Give at least one file, folder or table to read.")
    paths: dict[Path, Path] = {}
    tables: list[Input] = []
    for item in items:
        if isinstance(item, str | os.PathLike):
            data, others = _files(os.fspath(item))
            if others:
                log.warning("Passed over, as not named like data: %s.", listing(others))
            if not data:
                raise InputError(
                    f"{item}: this is no plain file, nor a folder with files that waystop reads. Check the path."
                )
            for path in data:
                paths.setdefault(path.resolve(), path)
        else:
            name = f"table {len(tables) + 1}" if len(items) > 1 else "table"
            tables.append(Input(name, name, frame=item))
    files = list(paths.values())
    return [*(Input(str(path), name, path) for path, name in zip(files, _vehicles(files), strict=True)), *tables]


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse to replace a file that these files, folders and globs hold. Inputs that are not paths are passed over."""
    existing = [path for path in outputs if path.is_file()]
    given = (os.fspath(item) for item in inputs if existing and isinstance(item, str | os.PathLike))
    for source in (file for item in given for file in _files(item)[0]):
        if any(map(source.samefile, existing)):
            raise OutputError(
                f"{source}: this file is an input, and the results would replace it. Rename it, or choose another -o."
            )


def _files(given: str) -> tuple[list[Path], list[str]]:
    """The files of data, and the names of the others."""
    if "://" in given:
        raise InputError(f"{given}: waystop does not use the network. Download the file, and give its path.")
    pattern = os.path.expanduser(given)  # noqa: PTH111
    if os.path.isfile(pattern):  # noqa: PTH113
        return [Path(pattern)], []
    found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH110, PTH207
    if not found:
        raise InputError(f"{given}: there is no such file or folder. Check the path.")
    files = [file for path in found for file in _within(Path(path))]
    data = [f for f in files if re.fullmatch(registry.SUFFIX, f.suffix) and not re.fullmatch(_PROSE, f.name)]
    return data, sorted(map(str, set(files) - set(data)))


def _within(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for folder, folders, names in os.walk(path, onerror=_refuse):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "_temporary")))
            for name in sorted(name for name in names if not name.startswith((".", "~$", "_SUCCESS"))):
                if not Path(folder, name).is_file():
                    raise InputError(f"{Path(folder, name)}: this is a broken link or no plain file. Remove it.")
                yield Path(folder, name)


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: this folder cannot be read ({error.strerror}). Change its permissions.")


def _vehicles(files: list[Path]) -> list[str]:
    """A name for the vehicle of each file: its stem or, where stems repeat, its path."""
    # The parts of a Parquet dataset are one table, which their folder names.
    wholes = [
        next(parent for parent in file.absolute().parents if "=" not in parent.name)
        if re.fullmatch(_PART, file.name)
        else file.absolute()
        for file in files
    ]
    stems = {whole: Path(re.sub(_PACKED, "", whole.name)).stem for whole in wholes}
    counts = Counter(stems.values())
    root = os.path.commonpath([whole.parent for whole in wholes]) if wholes else ""
    return [stems[whole] if counts[stems[whole]] == 1 else whole.relative_to(root).as_posix() for whole in wholes]
