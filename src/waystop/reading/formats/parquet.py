"""Parquet and GeoParquet."""

import json
from pathlib import Path

import polars as pl

from waystop.core.errors import InputError
from waystop.reading.formats.frames import flat
from waystop.reading.table import Request, Table, check_width, sliced


def load(path: Path, request: Request) -> Table:
    """The table in a Parquet file."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            raise InputError("Parquet cannot be read while it is packed. Unpack it.")
        file.seek(0)
        geo = json.loads(pl.read_parquet_metadata(file).get("geo", "{}"))
    crs = geo.get("columns", {}).get(geo.get("primary_column"), {}).get("crs")
    # Polars would fetch a relative path that looks like an address.
    rows = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    check_width(len(names := rows.collect_schema()))
    if "primary_column" in geo and "geometry" not in names:
        rows = rows.rename({geo["primary_column"]: "geometry"})
    count = rows.select(pl.len()).collect().item()
    table = sliced("Parquet", count, lambda first, most: flat(rows.slice(first, most).collect()))
    return Table(table.format, table.head, table.batches, json.dumps(crs) if crs else None)
