"""Rows gathered one by one, for formats that are not tables."""

from collections.abc import Iterable, Mapping
from itertools import islice

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import TEXT
from waystop.reading.table import LINE, Table, check_width, in_memory

MAX_DEPTH = 64
_BATCH_ROWS = 20_000

Record = Mapping[str, str | None]


def from_records(format: str, records: Iterable[Record]) -> Table:
    """A table of text with a column for each key. Rows are numbered from 1, unless they give their LINE."""
    parts = []
    names: dict[str, None] = {}
    records = iter(records)
    while batch := list(islice(records, _BATCH_ROWS)):
        for record in batch:
            names.update(dict.fromkeys(record))
        check_width(len(names))
        parts.append(pl.from_dicts(batch, dict.fromkeys(names, TEXT)))
    if not parts:
        raise InputError(f"this {format} file holds no positions. Check that it is the right file.")
    frame = pl.concat(parts, how="diagonal")
    return in_memory(format, frame.cast({LINE: pl.get_index_type()}) if LINE in frame else frame)


def check_depth(depth: int) -> None:
    """Refuse a document that nests deeper than any real one."""
    if depth > MAX_DEPTH:
        raise InputError(f"it nests more than {MAX_DEPTH} levels deep. Check that it is the right file.")
