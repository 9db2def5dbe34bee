"""NMEA 0183 logs."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import pynmea2

from waystop.core.errors import InputError
from waystop.reading.formats.records import Record, from_records
from waystop.reading.formats.streams import whole_text
from waystop.reading.table import FAULT, LINE, Request, Table

_USED = ("GGA", "RMC", "GLL", "GNS", "ZDA")
_DAY = timedelta(days=1)


def load(path: Path, request: Request) -> Table:
    """A fix for each time of day that sentences share. A date serves those around it, across midnight too."""
    broken: list[Record] = []
    moments: list[tuple[time, dict[str, Any]]] = []
    for number, line in enumerate(whole_text(path).splitlines(), 1):
        sentence = line[line.find("$") :].strip()
        if sentence[3:6] not in _USED:
            continue
        try:
            clock, fields = _fields(sentence)
        except (ValueError, TypeError, AttributeError):
            broken.append({LINE: str(number), FAULT: "that are damaged sentences"})
            continue
        if clock is not None:
            if not moments or moments[-1][0] != clock:
                moments.append((clock, {LINE: str(number)}))
            moments[-1][1].update(fields)
    return from_records("NMEA", sorted([*_dated(moments), *broken], key=lambda record: int(record[LINE] or 0)))


def _fields(sentence: str) -> tuple[time | None, dict[str, Any]]:
    message = pynmea2.parse(sentence[:200], check="*" in sentence)
    if "*" not in sentence and len(message.data) < min(len(message.fields), 11) - 1:
        raise ValueError("cut short")
    fields: dict[str, Any] = {}
    if message.timestamp is None:
        return None, fields
    if message.sentence_type == "ZDA":
        fields["date"] = message.datestamp
    elif message.lat and message.lon:
        fields |= {"lat": str(message.latitude), "lon": str(message.longitude)}
        fields["valid"] = str(_is_valid(message))
    if message.sentence_type == "GGA":
        fields["hdop"] = message.horizontal_dil
    if message.sentence_type == "RMC":
        fields["speed (knots)"] = message.data[6]
        # Before it has a fix, a receiver may report the date at which its clock starts.
        if _is_valid(message) and isinstance(message.datestamp, date):
            fields["date"] = message.datestamp
    return message.timestamp.replace(tzinfo=None), fields


def _is_valid(message: Any) -> bool:
    if message.sentence_type == "RMC":
        # Since version 4.1 most receivers end it with V, "not for navigation", which the library takes for no fix.
        return bool(message.status == "A" and message.data[11:12] != ["N"])
    return bool(message.mode_indicator.strip("N") if message.sentence_type == "GNS" else message.is_valid)


def _dated(moments: list[tuple[time, dict[str, Any]]]) -> Iterator[Record]:
    first = next((at for at, (_, fields) in enumerate(moments) if "date" in fields), None)
    if first is None:
        raise InputError("no sentence gives the date. Set the receiver to log RMC or ZDA sentences as well.")
    now = datetime.combine(moments[first][1]["date"], moments[first][0])
    for clock, _ in reversed(moments[:first]):
        now = _nearest(clock, now - _DAY / 2 + timedelta(hours=1))
    for at, (clock, fields) in enumerate(moments):
        if day := fields.pop("date", None):
            now = datetime.combine(day, clock)
        elif at:
            now = _nearest(clock, now + _DAY / 2 - timedelta(hours=1))
        if "lat" in fields:
            yield {**fields, "time": now.isoformat(timespec="microseconds") + "Z"}


def _nearest(clock: time, moment: datetime) -> datetime:
    """The time within twelve hours of a moment at which the clock showed this."""
    same_day = datetime.combine(moment.date(), clock)
    return same_day + round((moment - same_day) / _DAY) * _DAY
