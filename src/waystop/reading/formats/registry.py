"""Which loader reads a file. The content decides, since names are often wrong."""

import re
import zipfile
from importlib import import_module
from pathlib import Path

from waystop.core.errors import InputError
from waystop.reading.formats.streams import first_bytes, first_text, zipped_files
from waystop.reading.table import Request, Table

# A module here with `load(path, request) -> Table`, by how its files start. Other text is read as delimited.
BINARY = {
    "parquet": rb"PAR1",
    "excel": rb"\xd0\xcf\x11\xe0",
    "can": rb"MDF     |UnFinMF |LOGG",
}
TEXT = {
    "xml": r"\A\s*<[?!a-zA-Z]",
    "json": r'\A\s*(\{\s*["}]|\[\s*[{\[\]])|\A.*\n\{\s*"',
    "nmea": r"(?m)^[^,;\t\n]{0,40}\$[A-Z]{2}(GGA|RMC|GLL|GNS|GSV|GSA),",
    "can": r"(?m)^ ?\(\d+\.\d+\)\s+\S+\s+[0-9A-Fa-f]+(#| +\[\d\])|^base\s+(hex|dec)\s+timestamps",
}
# What is looked at in a folder, with or without the ending of a compression.
SUFFIX = (
    r"(?i)\.(csv|tsv|tab|txt|dat|plt|log|parquet|pq|xls[xmb]?|ods|jsonl?|ndjson|geojson|gpx|km[lz]|nmea|nma|mf4|mdf|asc|blf"
    r"|zip|gz|bz2|xz|zst)"
)


def load(path: Path, request: Request) -> Table:
    """The table in a file."""
    table: Table = import_module(f"waystop.reading.formats.{_module_for(path)}").load(path, request)
    return table


def _module_for(path: Path) -> str:
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if is_zip:
        with zipfile.ZipFile(path) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(zipped_files(archive)):
                return "excel"
    start = first_bytes(path)
    for module, pattern in BINARY.items():
        if re.match(pattern, start):
            return module
    text = first_text(path)[:20_000]
    if not text.strip():
        raise InputError("it is empty. Export it again.")
    return next((module for module, pattern in TEXT.items() if re.search(pattern, text)), "delimited")
