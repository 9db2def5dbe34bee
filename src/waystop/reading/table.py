"""What every format is turned into, and how a failure to read it is told."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from waystop.core.errors import InputError, WaystopError

# Columns that a table has besides the file's own: where each row came from and, optionally, why it is unusable.
LINE = "#line"
FAULT = "#fault"

HEAD_ROWS = 20_000
CHUNK_ROWS = 2_000_000
MAX_COLUMNS = 4_000
_LINES_SHOWN = 5

Hints: TypeAlias = Mapping[str, pl.DataType]


@dataclass(frozen=True)
class Table:
    """Rows that can be gone through more than once.

    `head` gives the first HEAD_ROWS. `batches` gives all, and may use the hinted types for columns of text.
    """

    format: str
    head: Callable[[], pl.DataFrame]
    batches: Callable[[Hints], Iterator[pl.DataFrame]]
    crs: str | None = None

    def mapped(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "Table":
        """The table with a change to all its rows."""
        return replace(self, head=lambda: change(self.head()), batches=lambda hints: map(change, self.batches(hints)))


@dataclass(frozen=True)
class Request:
    """What a format may need to know of the caller: the kind of table sought, and how to know its header."""

    kind: str
    is_name: Callable[[str], bool]
    dbc: Sequence[Path] = ()


def sliced(format: str, rows: int, cut: Callable[[int, int], pl.DataFrame]) -> Table:
    """A table of rows that `cut(first, count)` fetches."""

    def part(first: int, count: int) -> pl.DataFrame:
        frame = cut(first, count)
        return frame if LINE in frame else frame.with_row_index(LINE, first + 1)

    def batches(_: Hints) -> Iterator[pl.DataFrame]:
        return (part(first, CHUNK_ROWS) for first in range(0, max(rows, 1), CHUNK_ROWS))

    return Table(format, lambda: part(0, HEAD_ROWS), batches)


def in_memory(format: str, frame: pl.DataFrame) -> Table:
    """A table of rows that are at hand."""
    check_width(frame.width)
    return sliced(format, len(frame), frame.slice)


def names_of(frame: pl.DataFrame) -> list[str]:
    """The file's own columns."""
    return [name for name in frame.columns if name not in (LINE, FAULT)]


def check_width(columns: int) -> None:
    """Refuse a table that is too wide to be meant."""
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Export only those that you need.")


def distinct(name: str, taken: Collection[str]) -> str:
    """The name, numbered if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def listing(names: Sequence[Any], most: int = 12) -> str:
    """Names or values for a message."""
    shown = ("".join(filter(str.isprintable, str(name)[:60])) for name in names[:most])
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the file's name before an error. Format libraries raise all kinds of error for a damaged file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error.__cause__
    except WaystopError:
        raise
    except PermissionError as error:
        raise InputError(f"{name}: you may not read this file. Change its permissions.") from error
    except (Exception, pl.exceptions.PanicException) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{name}: it is damaged or cut short ({cause}). Export or copy it again.") from error


@dataclass
class Tally:
    """How often something happened in a file, and on which lines first."""

    causes: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, cause: str, lines: pl.Series) -> None:
        if len(lines):
            entry = self.causes.setdefault(cause, {"count": 0, "lines": []})
            entry["count"] += len(lines)
            entry["lines"] = (entry["lines"] + lines.head(_LINES_SHOWN).to_list())[:_LINES_SHOWN]

    def total(self) -> int:
        return sum(entry["count"] for entry in self.causes.values())

    def __str__(self) -> str:
        return "; ".join(
            f"{entry['count']:,} {cause} (first on line {entry['lines'][0]})" for cause, entry in self.causes.items()
        )
