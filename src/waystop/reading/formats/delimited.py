"""CSV, TSV and space-separated text, read in blocks.

Polars reads a block whose rows are all well formed. Any other goes through the csv module, which can say on which
lines the broken rows are.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import TEXT
from waystop.core.threads import ahead
from waystop.reading.formats import streams
from waystop.reading.formats.header import SEARCHED_ROWS, Header, find_header
from waystop.reading.table import FAULT, HEAD_ROWS, LINE, Hints, Request, Table

MAX_LINE_BYTES = 1 << 20
_SEPARATORS = "\t;|, "
_HEAD_BYTES = 1 << 20


def load(path: Path, request: Request) -> Table:
    """The table in a file of delimited text."""
    lines = next(_whole_lines(path, _HEAD_BYTES)).decode().split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    if sum(line.count("\ufffd") + line.count("\0") for line in lines) * 20 > sum(map(len, lines)):
        raise InputError("it is not text, nor in any format that waystop reads. Export it as CSV or Parquet.")
    text = "\n".join(lines)
    choices = []
    for separator in [separator for separator in _SEPARATORS if separator in text] or ",":
        rows = [_cells(line, separator) for line in lines]
        header = find_header(rows, request.is_name)
        widths = [len(row) for row in rows[header.first_row :] if any(row)]
        is_regular = len(header.names) > 1 and 2 * widths.count(len(header.names)) >= len(widths)
        is_ragged = 10 * sum(width < len(header.names) for width in widths) > len(widths) + 10
        choices.append(((header.known, is_regular), _Text(path, separator, header, request.is_name, is_ragged)))
        if header.known > 2:
            break
    file = max(choices, key=lambda choice: choice[0])[1]
    return Table("CSV", file.head, file.batches)


def _cells(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line.strip("\r ")[:100_000].replace("\r", " ")], delimiter=separator, skipinitialspace=True)
    )


def _whole_lines(path: Path, size: int) -> Iterator[bytes]:
    """Blocks that end where a row does."""
    rest = b""
    for block in streams.text_blocks(path, size):
        if b"\n" not in block and b"\r" in block[:-1]:
            block = block.replace(b"\r", b"\n")
        end = block.rfind(b"\n") + 1
        if len(rest) + (block.find(b"\n") if end else len(block)) >= MAX_LINE_BYTES:
            raise InputError(f"it has a line of over {MAX_LINE_BYTES >> 20} MB. Check that it is a table of text.")
        if end and (b'"' in block or b'"' in rest):
            end = _outside_quotes(block, end, rest.count(b'"'))
        if end:
            yield b"".join((rest, memoryview(block)[:end])) if rest else block[:end]
        rest = block[end:] if end else rest + block
    if rest.strip():
        yield rest + b"\n"


def _outside_quotes(block: bytes, end: int, earlier: int) -> int:
    """The last line end that is not within a quoted cell. A stray quote leaves none nearby, and `end` stands."""
    cut, quotes = end, earlier + _count(block, '"') - block.count(b'"', end)
    for _ in range(100):
        if quotes % 2 == 0:
            return cut
        if cut == 0:
            break
        previous = block.rfind(b"\n", 0, cut - 1) + 1
        cut, quotes = previous, quotes - block.count(b'"', previous, cut)
    return end


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


@dataclass(frozen=True)
class _Text:
    path: Path
    separator: str
    header: Header
    is_name: Callable[[str], bool]
    # Some programs leave out the empty cells at the end of a row. Elsewhere a short row has lost a cell.
    is_ragged: bool

    def head(self) -> pl.DataFrame:
        parts: list[pl.DataFrame] = []
        for part in self._read({}, _HEAD_BYTES):
            parts.append(part)
            if sum(map(len, parts)) >= HEAD_ROWS:
                break
        return pl.concat(parts, how="diagonal").head(HEAD_ROWS)

    def batches(self, hints: Hints) -> Iterator[pl.DataFrame]:
        return self._read(hints, streams.BLOCK_BYTES)

    def _read(self, hints: Hints, size: int) -> Iterator[pl.DataFrame]:
        line, layout = self.header.first_row + 1, self
        blocks, parse = self._body(size), partial(self._well_formed, hints=hints)
        for block, batch in ahead(parse, blocks) if hints else ((block, None) for block in blocks):
            if batch is not None and layout is self:
                yield batch.with_row_index(LINE, line)
                line += len(batch)
                continue
            for header, part in self._sections(block):
                if header:
                    layout = self if header.names == self.header.names else replace(self, header=header)
                    line += header.first_row
                batch = layout._well_formed(part, {})
                batch = layout._row_by_row(part, line) if batch is None else batch.with_row_index(LINE, line)
                absent = [pl.lit(None, TEXT).alias(name) for name in self.header.names if name not in batch]
                yield batch.with_columns(absent).drop(set(layout.header.names) - set(self.header.names))
                line += _count(part, "\n")

    def _body(self, size: int) -> Iterator[bytes]:
        """The blocks below the header."""
        to_skip = self.header.first_row
        for block in _whole_lines(self.path, size):
            *above, block = block.split(b"\n", to_skip)
            to_skip -= len(above)
            yield block

    def _sections(self, block: bytes) -> Iterator[tuple[Header | None, bytes]]:
        """The block, cut at each header. A logger that restarts writes one again, perhaps with other columns."""
        header, start = None, 0
        first = re.escape(self.header.names[0].split(" (")[0].encode())
        heading = rb'\n([\xef\xbb\xbf" #]{0,4}' + first + rb".*)(?=\n(.*))"
        for hit in re.finditer(heading, b"\n" + block) if self.header.known else ():
            found = find_header([_cells(line.decode(), self.separator) for line in hit.groups()], self.is_name)
            if len(set(found.names) & set(self.header.names)) > 1 and hit.start() >= start:
                yield header, block[start : hit.start()]
                header, start = found, hit.end(found.first_row)
        yield header, block[start:]

    def _well_formed(self, block: bytes, hints: Hints) -> pl.DataFrame | None:
        """The block's rows, if each is one line with all its cells."""
        names = self.header.names
        schema = {name: hints.get(name, TEXT) for name in names}
        with suppress(pl.exceptions.PolarsError):
            batch = pl.scan_csv(block, has_header=False, separator=self.separator, schema=schema).collect()
            if b'"' in block:
                if _count(block, "\n") != len(batch) or f'{self.separator} "'.encode() in block:
                    return None
                if batch[names[-1]].null_count():
                    block = b"".join(block.split(b'"')[::2])
            # Polars pads a short row, which shows as a null in the last column.
            if not batch[names[-1]].null_count() or _count(block, self.separator) == len(batch) * (len(names) - 1):
                return batch
        return None

    def _row_by_row(self, block: bytes, first_line: int) -> pl.DataFrame:
        lines = [line.strip("\r").replace("\r", " ") + "\n" for line in block.decode().split("\n")[:-1]]
        width = len(self.header.names)
        rows, numbers, faults = [], [], []
        at = 0
        while at < len(lines):
            cells, used = self._record(lines, at)
            if any(cell.strip() for cell in cells) and not lines[at].startswith("```"):
                too_long = any(cell.strip() for cell in cells[width:])
                too_short = len(cells) < width and not self.is_ragged
                faults.append("with too many cells" if too_long else "with too few cells" if too_short else None)
                rows.append([None] * width if faults[-1] else [cell or None for cell in (cells + [""] * width)[:width]])
                numbers.append(first_line + at)
            at += used
        batch = pl.DataFrame(rows, dict.fromkeys(self.header.names, TEXT), orient="row")
        return batch.with_columns(pl.Series(LINE, numbers, pl.get_index_type()), pl.Series(FAULT, faults, TEXT))

    def _record(self, lines: list[str], at: int) -> tuple[list[str], int]:
        """The cells of the row that starts at a line, and how many lines it takes."""
        line = lines[at]
        if '"' not in line:
            return (line.split() if self.separator == " " else line[:-1].split(self.separator)), 1
        width = len(self.header.names)
        following = (lines[row] for row in range(at, len(lines)))
        reader = csv.reader(islice(following, 100), delimiter=self.separator, skipinitialspace=True)
        with suppress(csv.Error):
            cells = next(reader)
            # A stray quote swallows rows that are whole, where a line break in a cell only splits one.
            whole = [row.count(self.separator) >= width - 1 for row in lines[at : at + reader.line_num]]
            if reader.line_num == 1 or (len(cells) == width and sum(whole) < 2):
                return cells, reader.line_num
        return line[:-1].replace('"', "").split(self.separator), 1
