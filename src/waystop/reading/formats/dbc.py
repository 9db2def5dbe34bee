"""From CAN frames to signals, by the messages that DBC files describe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from waystop.core.errors import UsageError
from waystop.core.schema import REAL, TEXT

# Seconds, id and data.
Frame: TypeAlias = tuple[float, int, bytes]
SIGNALS = {"seconds": REAL, "name": TEXT, "value": TEXT, "unit": TEXT}


def decode(frames: list[Frame], dbc: Sequence[Path]) -> pl.DataFrame:
    """A row for each value. Where two messages have a signal of one name, the later adds its own name to it."""
    by_id = defaultdict(list)
    for seconds, frame_id, data in frames:
        by_id[frame_id].append((seconds, data))
    parts = [pl.DataFrame(schema=SIGNALS)]
    taken: set[str] = set()
    for message, is_j1939 in _messages(dbc):
        ids = [
            i
            for i in by_id
            if i == message.frame_id or (is_j1939 and i > 0x7FF and _group(i) == _group(message.frame_id))
        ]
        if not ids:
            continue
        names = {s.name: f"{s.name} {message.name}" if s.name in taken else s.name for s in message.signals}
        taken.update(names)
        # Several J1939 controllers may send one group. The lowest address is the engine's.
        sent = by_id.pop(min(ids, key=lambda frame_id: frame_id & 0xFF))
        rows = [
            (seconds, names[signal.name], value, signal.unit or "")
            for seconds, data in sent
            for signal, value in _values(message, data, is_j1939)
        ]
        parts.append(pl.DataFrame(rows, SIGNALS, orient="row"))
    return pl.concat(parts)


def _messages(dbc: Sequence[Path]) -> Iterator[tuple[Any, bool]]:
    from cantools import database
    from cantools.errors import Error

    for path in dbc:
        try:
            described: Any = database.load_string(path.read_text("cp1252", "replace"), "dbc", strict=False)
        except (OSError, Error) as error:
            raise UsageError(
                f"--dbc {path}: cannot be read as a DBC file ({str(error)[:200]}). Check the path."
            ) from error
        protocol = described.dbc.attributes.get("ProtocolType")
        for message in described.messages:
            is_j1939 = message.protocol == "j1939" or (protocol is not None and protocol.value == "J1939")
            yield message, is_j1939 and message.is_extended_frame


def _group(frame_id: int) -> int:
    """A J1939 parameter group number. Below format 240, the next byte is an address and no part of it."""
    group = frame_id >> 8 & 0x3FFFF
    return group if group >> 8 & 0xFF >= 240 else group & 0x3FF00


def _values(message: Any, data: bytes, is_j1939: bool) -> Iterator[tuple[Any, str]]:
    from cantools.database import DecodeError

    try:
        raw = message.decode(data, decode_choices=False, scaling=False, allow_truncated=True)
    except DecodeError:
        return
    is_disowned = any(name.lower().endswith("valid") and not value for name, value in raw.items())
    for name, number in raw.items():
        signal = message.get_signal_by_name(name)
        # J1939 keeps the top of each range for "error" and "not available".
        top = 0xFB << (signal.length - 8) if signal.length >= 8 else 2**signal.length - 2
        if is_j1939 and signal.length > 1 and number >= top:
            continue
        # A position that is marked invalid stays, so that cleaning counts it.
        if is_disowned and not any(name.lower().startswith("lat") for name in raw):
            continue
        is_named = signal.choices and number in signal.choices and (len(signal.choices) > 2 and not signal.unit)
        is_switch = is_j1939 and signal.length == 2
        yield (
            signal,
            str(signal.choices[number] if is_named and not is_switch else number * signal.scale + signal.offset),
        )
