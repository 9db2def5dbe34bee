"""Excel and OpenDocument workbooks."""

import logging
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import TEXT
from waystop.reading.formats.header import SEARCHED_ROWS, find_header
from waystop.reading.formats.streams import check_document, check_unpacked
from waystop.reading.roles import FIX_ROLES, matches
from waystop.reading.table import LINE, Request, Table, in_memory, listing

log = logging.getLogger("waystop")


def load(path: Path, request: Request) -> Table:
    """The sheet that is named for the table sought or has the best header, and all others with the same header."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        check_unpacked(size, path)
        check_document(size)
    book = fastexcel.read_excel(path.read_bytes())
    titles = [title for title in book.sheet_names if title.strip().lower().endswith(request.kind)] or book.sheet_names
    sheets = {}
    for title in titles:
        cells = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
        if not cells.is_empty():
            header = find_header(cells.head(SEARCHED_ROWS).fill_null("").rows(), request.is_name)
            cells.columns = header.names
            rows = cells.with_row_index(LINE, 1)[header.first_row :]
            rows = rows.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
            if not matches(FIX_ROLES["vehicle"], header.names) and (vehicle := _vehicle_in(cells[: header.first_row])):
                rows = rows.with_columns(vehicle=pl.lit(vehicle))
            sheets[title] = header, rows
    if not sheets:
        raise InputError("it is empty. Export it again.")
    best = max((header for header, _ in sheets.values()), key=lambda header: header.known)
    used = {title: rows for title, (header, rows) in sheets.items() if set(header.names) == set(best.names)}
    if others := [title for title in sheets if title not in used]:
        log.warning("%s: read the sheet %s, and passed over %s.", path, listing(list(used)), listing(others))
    if len(used) == 1:
        return in_memory("Excel", *used.values())
    # Rows are numbered on through the sheets, so that each has a number of its own.
    parts = [rows.drop(LINE).with_columns(sheet=pl.lit(title, TEXT)) for title, rows in used.items()]
    return in_memory("Excel", pl.concat(parts, how="diagonal").with_row_index(LINE, best.first_row + 1))


def _vehicle_in(titles: pl.DataFrame) -> str | None:
    """The name in a title row such as "Device: Van 1". Traccar gives each vehicle a sheet with one."""
    for row in titles.iter_rows():
        label, _, name = " ".join(filter(None, row)).partition(":")
        if matches(FIX_ROLES["vehicle"], [label]) and name.strip() and ":" not in name:
            return name.strip()
    return None
