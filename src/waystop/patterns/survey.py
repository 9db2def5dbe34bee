"""The truck paper's Table 1: seventeen survey answers, nine types of activity, and which of them comes first."""

import re
from collections.abc import Iterable

from waystop.core.activities import TRUCK_PURPOSEFUL

TYPES = (*TRUCK_PURPOSEFUL, "travel", "gap")

_ANSWERS = {
    "off_shift": ("ChangeShift", "Start/end my shift, change driver", "Start/end my shift", "Change driver"),
    "pickup": ("Pick up cargo", "Pick up trailer"),
    "delivery": ("Deliver cargo", "Drop off trailer"),
    "pickup_delivery": ("Pickup/Delivery",),
    "work_other": ("Work (other)", "Fueling", "Maintenance", "Other work-related business", "Provide services"),
    "rest": ("Meal", "Resting"),
    "anomaly": ("Fail to deliver/pick up", "Queuing", "Personal errands"),
    "travel": ("Travel as indicated by GPS and verified by user",),
    "gap": ("Other please specify", "GPS data gap"),
}


def activities_in(cells: Iterable[str], known: Iterable[str]) -> dict[str, list[str]]:
    """The activities that each cell names. It may name several, parted by ; or |.

    If most of the names that are not yet known are Table 1's answers, those become its types. Otherwise the diary
    has a set of its own, in which "meal" need not mean rest.
    """
    named = {cell: [name.strip() for name in re.split("[;|]", cell) if name.strip()] or ["gap"] for cell in cells}
    new = {name for names in named.values() for name in names} - {*TYPES, *known}
    table = {_plain(answer): kind for kind, answers in _ANSWERS.items() for answer in (kind, *answers)}
    types = {name: table[_plain(name)] for name in new if _plain(name) in table}
    if len(types) * 2 <= len(new):
        types = {name: kind for name, kind in types.items() if kind in ("travel", "gap")}
    return {cell: [types.get(name, name) for name in names] for cell, names in named.items()}


def rank(activity: str) -> tuple[float, str]:
    """Sorts by Table 1. Other activities come after its stops and before travel, by name."""
    return (TYPES.index(activity) if activity in TYPES else TYPES.index("travel") - 0.5), activity


def _plain(name: str) -> str:
    return re.sub(r"\W", "", name.casefold())
