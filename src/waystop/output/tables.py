"""Writing tables in the format that the user chose."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs

from waystop.core.atomic import new_file, writing_to
from waystop.core.errors import require
from waystop.core.threads import in_threads
from waystop.output.plain import write_csv, write_geojson, write_parquet

_WRITERS = {"csv": write_csv, "parquet": write_parquet, "geojson": write_geojson}
FORMATS = (*_WRITERS, "xlsx")
WORKBOOK = "waystop.xlsx"


def check_format(format: str) -> None:
    """Refuse a format before any work is done."""
    require(format in FORMATS, f"There is no format {format!r}. Choose one of {', '.join(FORMATS)}.")


def format_of(path: str | os.PathLike[str]) -> str:
    """The format that a file's name asks for."""
    format = Path(path).suffix.lower().removeprefix(".")
    require(format in FORMATS, f"{path}: the name gives no format. End it with one of .{', .'.join(FORMATS)}.")
    return format


def write_tables(tables: Mapping[str, pl.DataFrame], folder: Path, format: str) -> None:
    """A file for each table, or one workbook. With GeoJSON, tables without positions are written as CSV."""
    check_format(format)
    with writing_to(folder):
        if format == "xlsx":
            _write_workbook(tables, folder / WORKBOOK)
            return

        def write(name: str) -> None:
            suffix = "csv" if format == "geojson" and not _has_positions(tables[name]) else format
            _write_file(tables[name], folder / f"{name}.{suffix}")

        in_threads(write, tables)


def write_table(table: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """One file in the format of its suffix, whole or not at all. With no path, CSV on standard output."""
    if path is None:
        _print(table)
        return
    format = format_of(path)
    require(format != "geojson" or _has_positions(table), f"{path}: this table has no positions. Write it as .csv.")
    with new_file(path) as scratch:
        if format == "xlsx":
            _write_workbook({"table": table}, scratch)
        else:
            _write_file(table, scratch)


def _write_file(table: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        _WRITERS[format_of(path)](_rounded(table), file)


def _write_workbook(tables: Mapping[str, pl.DataFrame], path: Path) -> None:
    from waystop.output.workbook import write_workbook

    write_workbook({name: _rounded(table) for name, table in tables.items()}, path)


def _print(table: pl.DataFrame) -> None:
    with writing_to(Path("standard output")):
        try:
            write_csv(_rounded(table), sys.stdout.buffer)
            sys.stdout.flush()
        except OSError as error:
            # What is still in the buffer would fail again as Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise


def _has_positions(table: pl.DataFrame) -> bool:
    return {"lat", "lon"} <= set(table.columns)


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """No more digits than GPS can support: a tenth of a metre."""
    return table.with_columns(
        (cs.float() & cs.by_name("lat", "lon", require_all=False)).round(6),
        (cs.float() & cs.ends_with("_m")).round(1),
        (cs.float() & (cs.by_name("confidence", require_all=False) | cs.starts_with("p:"))).round(3),
    )
