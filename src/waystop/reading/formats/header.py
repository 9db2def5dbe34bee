"""Finding a table's header among the rows that people put above and below it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from waystop.reading.roles import ANGLES, LENGTHS, SPEEDS, ZONES, unit_of
from waystop.reading.table import check_width, distinct

SEARCHED_ROWS = 100
_VALUE = re.compile(r"[+-]?\.?\d")


class Header(NamedTuple):
    """The column names, the row at which data starts, and how many of the names are known ones."""

    names: list[str]
    first_row: int
    known: int


def find_header(rows: Sequence[Sequence[str]], is_name: Callable[[str], bool]) -> Header:
    """The row with most known names, or else the first of the usual width. Without one, columns are numbered."""
    rows = [[cell.strip() for cell in row] for row in rows[:SEARCHED_ROWS]]
    check_width(max(map(len, rows), default=0))
    known = [0 if _holds_values(row) else sum(map(is_name, filter(None, set(row)))) for row in rows]
    if max(known, default=0) >= 2:
        return _header_at(rows, known.index(max(known)), max(known))
    widths = Counter(len(row) for row in rows if any(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    first = next((at for at, row in enumerate(rows) if len(row) == width and 2 * sum(map(bool, row)) > width), 0)
    if not rows or any(map(_VALUE.match, rows[first])):
        return Header([str(number + 1) for number in range(width)], first, 0)
    return _header_at(rows, first, 0)


def _holds_values(row: Sequence[str]) -> bool:
    return sum(bool(_VALUE.match(cell)) for cell in row) * 3 >= max(sum(map(bool, row)), 1)


def _header_at(rows: Sequence[Sequence[str]], at: int, known: int) -> Header:
    cells = list(rows[at])
    below = rows[at + 1] if at + 1 < len(rows) else []
    units = {**SPEEDS, **LENGTHS, **ANGLES, **ZONES}
    if not any(map(_VALUE.match, below)) and any(unit_of(cell, units) for cell in below):
        at += 1
        for column, unit in enumerate(below[: len(cells)]):
            cells[column] += f" ({unit.strip('()[]')})" if unit else ""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        # Polars takes "*" and "^...$" for patterns, and "#" starts the names of our own columns.
        names[distinct(cell.lstrip("#^* ") or str(number), names)] = None
    return Header(list(names), at + 1, known)
