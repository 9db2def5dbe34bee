"""Fixes too many for memory: dealt by vehicle into parts on disk, which are surveyed one by one.

A part's survey is stored as soon as it is done, so that an interrupted run can pick up where it stopped.
"""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from waystop.activities.model import Model
from waystop.core import spill
from waystop.core.atomic import new_file
from waystop.core.schema import FIXES, empty
from waystop.halts.detector import Detector
from waystop.pipeline.stages import Survey, survey_fixes

MIN_PARTS = 64
INPUT_BYTES_PER_PART = 2**26
DEALT_ROWS = 2**20


@dataclass(frozen=True)
class Parts:
    """A folder of parts."""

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
        fixes = empty(FIXES)
        for chunk in chunks:
            fixes = pl.concat([fixes, chunk], how="diagonal_relaxed")
            if len(fixes) >= DEALT_ROWS:
                spill.deal(fixes, self.folder, ".fixes", count)
                fixes = fixes.clear()
        spill.deal(fixes, self.folder, ".fixes", count)
        (self.folder / "00000.fixes").touch()  # With no fixes at all, there is still a survey to give.
        # Every part is to get every signal, with the same type, as if all were in one table.
        with (self.folder / "columns").open("wb") as file:
            spill.write_frame(fixes.clear(), file)

    def seal(self, manifest: dict[str, Any]) -> None:
        with new_file(self.folder / "manifest.json") as scratch:
            scratch.write_text(json.dumps(manifest, default=str))

    def unfinished(self) -> list[Path]:
        return [part for part in sorted(self.folder.glob("*.fixes")) if not part.with_suffix(".survey").exists()]

    def surveys(self) -> list[Survey]:
        return [Survey._make(spill.read_frames(path)) for path in sorted(self.folder.glob("*.survey"))]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def survey_part(part: Path, model: Model, detector: Detector) -> None:
    """Survey one part and store the result beside it. Doing so twice does no harm."""
    fixes = pl.concat([*spill.read_frames(part.with_name("columns")), *spill.read_frames(part)], how="diagonal_relaxed")
    with new_file(part.with_suffix(".survey")) as scratch, scratch.open("wb") as file:
        for table in survey_fixes(fixes, model, detector, task=None):
            spill.write_frame(table, file)
