"""Tables as the sheets of one Excel workbook."""

import io
import tempfile
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from waystop.core.progress import progress
from waystop.core.zones import wall_clock
from waystop.output.plain import has_zone

ROWS_PER_SHEET = 1_048_575  # Excel's limit, less the header.
DAY_MS = 86_400_000
EXCEL_DAY_OF_1970 = 25_569


def write_workbook(tables: Mapping[str, pl.DataFrame], path: Path) -> None:
    """A sheet for each table. One that is too long goes on in "name (2)"."""
    content = io.BytesIO()
    # Rows wait in files beside the result, not in memory.
    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        for name, table in tables.items():
            for number, part in enumerate(list(table.iter_slices(ROWS_PER_SHEET)) or [table], 1):
                _write_sheet(book, name if number == 1 else f"{name} ({number})", part)
        try:
            book.close()
        except FileCreateError as error:
            cause = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # Closes the half-written archive while that is harmless.
            raise cause from None
    path.write_bytes(content.getbuffer())


def _write_sheet(book: Any, name: str, table: pl.DataFrame) -> None:
    sheet = book.add_worksheet(name)
    bold = book.add_format({"bold": True})
    for column, values in enumerate(table):
        sheet.set_column(column, column, _width(values), book.add_format({"num_format": _look(values)}))
        sheet.write_string(0, column, values.name, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.width - 1)
    # Polars would take some names for patterns, so columns go by number.
    cells = pl.DataFrame([_cells(_local(table, values).alias(str(at))) for at, values in enumerate(table)])
    writers = [_writer(sheet, values) for values in cells]
    for row, record in enumerate(progress(cells.iter_rows(), f"Writing {name}", len(cells), "row"), 1):
        for column, value in enumerate(record):
            if value is not None:
                writers[column](row, column, value)


def _local(table: pl.DataFrame, values: pl.Series) -> pl.Series:
    """Excel has no zones, so it gets what local clocks showed."""
    if not has_zone(values):
        return values
    return wall_clock(table, values.name) if "timezone" in table.columns else values.dt.replace_time_zone(None)


def _cells(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Datetime, pl.Date):
        return values.dt.epoch("ms") / DAY_MS + EXCEL_DAY_OF_1970
    if values.dtype.is_float():
        return values.set(~values.is_finite(), None)
    return values if values.dtype.is_numeric() or values.dtype == pl.Boolean else values.cast(pl.String)


def _writer(sheet: Any, values: pl.Series) -> Callable[[int, int, Any], object]:
    """Each kind of cell is written as such, since `sheet.write` would make formulas and links of text."""

    def write_text(row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as its own markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    if values.dtype == pl.String:
        return write_text
    return sheet.write_boolean if values.dtype == pl.Boolean else sheet.write_number  # type: ignore[no-any-return]


def _look(values: pl.Series) -> str:
    looks: dict[object, str] = {pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Date: "yyyy-mm-dd", pl.String: "@"}
    return looks.get(values.dtype.base_type(), "General")


def _width(values: pl.Series) -> int:
    """Characters enough for the first rows, and for the header with its filter button."""
    longest = 19 if values.dtype == pl.Datetime else max((len(str(value)) for value in values.head(1000)), default=0)
    return min(max(len(values.name) + 4, longest + 2), 60)
