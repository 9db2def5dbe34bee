"""Fixes too many for memory: dealt by vehicle into parts on disk, which are surveyed one by one.

A part's survey is stored as soon as it is done, so that an interrupted run can pick up where it stopped.
"""

import io
import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from waystop.activities.model import Model
from waystop.core.atomic import new_file
from waystop.core.jit import in_threads
from waystop.halts.detector import Detector
from waystop.pipeline.stages import Survey, survey_fixes

MIN_PARTS = 64
INPUT_BYTES_PER_PART = 2**26
DEALT_ROWS = 2**21


@dataclass(frozen=True)
class Parts:
    """A folder of parts. Files in it hold frames in Arrow's format, end to end, each after its length."""

    folder: Path

    @property
    def manifest(self) -> dict[str, Any] | None:
        """What `seal` recorded, if all fixes have been dealt."""
        path = self.folder / "manifest.json"
        return json.loads(path.read_text()) if path.exists() else None

    def deal(self, chunks: Iterable[pl.DataFrame], input_bytes: int) -> None:
        """Share out the fixes, keeping each vehicle's together and in the order of the input."""
        self.discard()
        # The parts are a copy of people's whereabouts, so they are for this user and group alone.
        self.folder.mkdir(mode=0o770, parents=True)
        count = max(MIN_PARTS, input_bytes // INPUT_BYTES_PER_PART)
        held: list[pl.DataFrame] = []
        for chunk in chunks:
            held.append(chunk)
            if sum(map(len, held)) >= DEALT_ROWS / 2:
                held = [self._append(pl.concat(held, how="diagonal_relaxed"), count)]
        # Every part is to get every signal, with the same type, as if all were in one table.
        columns = self._append(pl.concat(held, how="diagonal_relaxed"), count)
        with (self.folder / "columns").open("wb") as file:
            _write(columns, file)

    def seal(self, manifest: dict[str, Any]) -> None:
        with new_file(self.folder / "manifest.json") as scratch:
            scratch.write_text(json.dumps(manifest, default=str))

    def unfinished(self) -> list[Path]:
        return [part for part in sorted(self.folder.glob("*.fixes")) if not part.with_suffix(".survey").exists()]

    def surveys(self) -> list[Survey]:
        return [Survey._make(_read(path)) for path in sorted(self.folder.glob("*.survey"))]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _append(self, fixes: pl.DataFrame, count: int) -> pl.DataFrame:
        """Add fixes to their parts, and give back their columns with no rows."""

        def append(number: int, rows: list[int]) -> None:
            with (self.folder / f"{number:05}.fixes").open("ab") as file:
                _write(fixes[rows], file)

        fixes = fixes.rechunk()
        numbers = fixes.select(part=pl.col("vehicle").hash() % count).with_row_index().group_by("part").agg("index")
        in_threads(lambda part: append(*part), list(zip(numbers["part"], numbers["index"], strict=True)) or [(0, [])])
        return fixes.clear()


def survey_part(part: Path, model: Model, detector: Detector) -> None:
    """Survey one part and store the result beside it. Doing so twice does no harm."""
    fixes = pl.concat([*_read(part.with_name("columns")), *_read(part)], how="diagonal_relaxed")
    with new_file(part.with_suffix(".survey")) as scratch, scratch.open("wb") as file:
        for table in survey_fixes(fixes, model, detector, task=None):
            _write(table, file)


def _write(table: pl.DataFrame, file: BinaryIO) -> None:
    content = io.BytesIO()
    table.write_ipc_stream(content, compression="lz4")
    file.write(content.tell().to_bytes(8))
    file.write(content.getbuffer())


def _read(path: Path) -> list[pl.DataFrame]:
    tables = []
    with path.open("rb") as file:
        while size := int.from_bytes(file.read(8)):
            tables.append(pl.read_ipc_stream(file.read(size)))
    return tables
