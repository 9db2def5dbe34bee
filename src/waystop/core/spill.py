"""Rows too many for memory, in files that hold frames in Arrow's format, end to end, each after its length."""

import io
from pathlib import Path
from typing import BinaryIO

import polars as pl

from waystop.core.threads import in_threads


def deal(rows: pl.DataFrame, folder: Path, suffix: str, count: int) -> None:
    """Add rows to `count` numbered files, so that each vehicle's are in one file and keep their order."""

    def append(number: int, which: pl.Series) -> None:
        with (folder / f"{number:05}{suffix}").open("ab") as file:
            write_frame(rows[which], file)

    rows = rows.rechunk()
    shares = rows.select(number=pl.col("vehicle").hash() % count).with_row_index().group_by("number").agg("index")
    in_threads(lambda share: append(*share), zip(shares["number"], shares["index"], strict=True))


def write_frame(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Add one frame. Compressing it would save a third of the space, and take six times as long."""
    content = io.BytesIO()
    frame.write_ipc_stream(content)
    file.write(content.tell().to_bytes(8))
    file.write(content.getbuffer())


def read_frames(path: Path) -> list[pl.DataFrame]:
    """All frames in a file."""
    frames = []
    with path.open("rb") as file:
        while size := int.from_bytes(file.read(8)):
            frames.append(pl.read_ipc_stream(file.read(size)))
    return frames
