"""Rows that must wait until all of their vehicle's have been read."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from waystop.core import spill
from waystop.core.atomic import writing_to
from waystop.core.schema import EVENTS, FIXES, empty
from waystop.reading import table

_FILES = 64


class Shelves:
    """Fixes, and events of signals: in memory while few, then on disk by vehicle."""

    def __init__(self) -> None:
        self._held: dict[str, list[pl.DataFrame]] = {"fixes": [], "events": []}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def add(self, kind: str, frame: pl.DataFrame) -> None:
        self._held[kind].append(frame)
        if sum(len(held) for frames in self._held.values() for held in frames) > table.CHUNK_ROWS:
            self._spill()

    def groups(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The fixes and events of some whole vehicles at a time."""
        if self._folder is None:
            yield _joined(*self._held.values())
            return
        self._spill()
        for stem in sorted({path.with_suffix("") for path in Path(self._folder.name).iterdir()}):
            paths = [stem.with_suffix(f".{kind}") for kind in self._held]
            yield _joined(*(spill.read_frames(path) if path.exists() else [] for path in paths))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _spill(self) -> None:
        with writing_to(Path(tempfile.gettempdir())):
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="waystop-")
            for kind, frames in self._held.items():
                if frames:
                    spill.deal(pl.concat(frames, how="diagonal_relaxed"), Path(self._folder.name), f".{kind}", _FILES)
                frames.clear()


def _joined(fixes: list[pl.DataFrame], events: list[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    return (
        pl.concat([empty(FIXES), *fixes], how="diagonal_relaxed"),
        pl.concat([empty(EVENTS), *events]).sort("time", maintain_order=True),
    )
