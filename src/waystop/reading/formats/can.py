"""CAN logs (MF4, BLF, ASC and candump), decoded with DBC files into a long table of signals."""

import gc
import io
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from waystop.core.errors import InputError, require_extra
from waystop.core.schema import COUNT, REAL, SECOND_US, TEXT, TIME
from waystop.reading.formats.dbc import SIGNALS, Frame, decode
from waystop.reading.formats.streams import BLOCK_BYTES, check_document, raw_blocks
from waystop.reading.table import FAULT, LINE, Request, Table, in_memory
from waystop.reading.times import WALL, parse

log = logging.getLogger("waystop")

_CLOCK_TOLERANCE_S = 5.0
_GPS_TIME = r"(?i)^(gps|gnss|utc|unix)?_?(epoch|unix_?time|time)(_?utc)?$"


class _Log(NamedTuple):
    """Frames as seconds, id and data, and signals that the log holds decoded. Seconds count from `start_s`."""

    format: str
    start_s: float
    is_utc: bool
    frames: list[Frame]
    damaged_lines: Sequence[int] = ()
    signals: Sequence[pl.DataFrame] = ()


def load(path: Path, request: Request) -> Table:
    """The signals in a CAN log, timed by GPS if the log has its time."""
    require_extra("can", f"Reading {path}", "asammdf", "can", "cantools")
    content = io.BytesIO()
    for block in raw_blocks(path, BLOCK_BYTES):
        content.write(block)
        check_document(content.tell())
    content.seek(0)
    recorded = _mdf(content) if content.getvalue().startswith((b"MDF", b"UnFinMF")) else _frames(content)
    if not request.dbc and not recorded.signals:
        raise InputError("it holds raw CAN frames. Add --dbc FILE, with the DBC file that describes them.")
    signals = pl.concat([decode(recorded.frames, request.dbc), *recorded.signals])
    if signals.is_empty():
        raise InputError("none of its frames is described in the DBC files. Give --dbc the one for this vehicle.")
    start_s, is_utc = _start(signals, recorded, path)
    micros = (pl.col("seconds") * SECOND_US).round().cast(COUNT) + round(start_s * SECOND_US)
    signals = signals.filter(~pl.col("name").str.contains(_GPS_TIME)).sort("seconds", maintain_order=True)
    rows = signals.select(micros.cast(TIME if is_utc else WALL).alias("time"), "name", "value", "unit")
    damaged = pl.Series(LINE, recorded.damaged_lines, pl.get_index_type()).to_frame()
    damaged = damaged.with_columns(pl.lit("that are damaged").alias(FAULT))
    return in_memory(recorded.format, pl.concat([rows.with_row_index(LINE, 1), damaged], how="diagonal"))


def _start(signals: pl.DataFrame, recorded: _Log, path: Path) -> tuple[float, bool]:
    """When the log started, and whether that is known in UTC."""
    gps = signals.filter(pl.col("name").str.contains(_GPS_TIME)).with_columns(pl.col("value").cast(REAL, strict=False))
    by_gps = (
        gps.filter(pl.col("value").is_between(1e9, 4e9)).select((pl.col("value") - pl.col("seconds")).median()).item()
    )
    if by_gps is None:
        if recorded.start_s + signals["seconds"][0] < 1e9:
            raise InputError("its clock was never set, and it has no GPS time. Set the logger's clock.")
        return recorded.start_s, recorded.is_utc
    if abs(ahead_s := recorded.start_s - by_gps) <= _CLOCK_TOLERANCE_S:
        return recorded.start_s, True
    way = "ahead of" if ahead_s > 0 else "behind"
    log.warning("%s: the logger's clock is %.0f s %s GPS time, which is used instead.", path, abs(ahead_s), way)
    return by_gps, True


def _mdf(content: io.BytesIO) -> _Log:
    frames: list[Frame] = []
    signals = []
    with _opened(content) as file:
        for number, group in enumerate(file.groups):
            names = [channel.name for channel in group.channels]
            if "CAN_DataFrame" in names and group.channel_group.cycles_nr:
                ids, data, sizes = (
                    file.get(f"CAN_DataFrame.{part}", number) for part in ("ID", "DataBytes", "DataLength")
                )
                payloads = (bytes(row[:size]) for row, size in zip(data.samples, sizes.samples, strict=True))
                frames += zip(ids.timestamps.tolist(), (ids.samples & 0x1FFFFFFF).tolist(), payloads, strict=True)
            elif not any(name.startswith(("CAN_", "LIN_")) for name in names):
                channels = (
                    file.get(group=number, index=at) for at in range(len(names)) if at != file.masters_db.get(number)
                )
                signals += [_channel(channel) for channel in channels if channel.samples.ndim == 1 and len(channel)]
        header = file.header
        # Version 4 has a flag for a start in local time. Earlier versions always give local time.
        is_utc = file.version >= "4" and not header.time_flags & 1
        return _Log("MF4", header.abs_time / 1e9, is_utc, frames, signals=signals)


def _opened(content: io.BytesIO) -> Any:
    from asammdf import MDF

    with suppress(Exception):
        return MDF(content, process_bus_logging=False)
    # What the library half built prints a traceback when it is cleared away.
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    gc.collect()
    sys.unraisablehook = hook
    raise InputError("it is damaged or cut short. Copy it from the logger again.")


def _channel(channel: Any) -> pl.DataFrame:
    values = pl.Series(np.asarray(channel.samples)).cast(TEXT)
    columns = {"seconds": channel.timestamps, "name": channel.name, "value": values, "unit": channel.unit or ""}
    return pl.DataFrame(columns, SIGNALS)


def _frames(content: io.BytesIO) -> _Log:
    import can

    if content.getvalue().startswith(b"LOGG"):
        return _Log("BLF", 0.0, False, list(_data_frames(can.BLFReader(content))))
    # A logger that loses power leaves its last line unfinished.
    text = content.getvalue().decode("latin-1").rpartition("\n")[0]
    if not (base := re.search(r"(?m)^base\s+\w+\s+timestamps\s+(\w+)", text)):
        # On the screen, candump writes "123   [2]  0A 1B" where its log has "123#0A1B".
        text = re.sub(r" +\[\d\]((?: +\w\w\b)*).*", lambda hit: "#" + hit[1].replace(" ", ""), text)
        return _Log("candump", 0.0, True, *_by_line(can.CanutilsLogReader, text, seeks_header=False))
    if base[1] == "relative":
        raise InputError("its times count from one event to the next. Export it with absolute timestamps.")
    # The library would read the date in this machine's zone, so it gives seconds since the start only.
    written = re.search(r"(?m)^date\s+(.*?)\s*$", text)
    start = parse(pl.Series([written[1] if written else ""]), "month-first").wall.cast(COUNT)[0]
    return _Log("ASC", (start or 0) / SECOND_US, False, *_by_line(can.ASCReader, text, seeks_header=True))


def _by_line(reader_of: Callable[[io.StringIO], Any], text: str, seeks_header: bool) -> tuple[list[Frame], list[int]]:
    """The frames of a text log, and the numbers of its damaged lines.

    A reader gives up at a damaged line, and is started again. One that then seeks a header is given that line for it.
    """
    reader, frames, ends = reader_of(file := io.StringIO(text)), list[Frame](), [0]
    while True:
        try:
            frames.extend(_data_frames(reader))
            break
        except (ValueError, IndexError):
            ends.append(file.tell() - 1)
            if seeks_header and ends[-1] > ends[-2]:
                file.seek(text.rfind("\n", 0, ends[-1]) + 1)
    return frames, [1 + lines for lines in accumulate(text.count("\n", *span) for span in pairwise(ends))]


def _data_frames(messages: Iterable[Any]) -> Iterator[Frame]:
    wanted = (message for message in messages if not message.is_error_frame and not message.is_remote_frame)
    return ((message.timestamp, message.arbitration_id, bytes(message.data)) for message in wanted)
