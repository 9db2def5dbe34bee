"""The truck paper's Table 1: seventeen survey answers, nine types of activity, and which of them comes first."""

import re
from collections.abc import Iterable

from waystop.core.activities import TRUCK_PURPOSEFUL

TYPES = (*TRUCK_PURPOSEFUL, "travel", "gap")

_ANSWERS = {
    "off_shift": ("ChangeShift", "Start/end my shift, change driver", "Start/end my shift", "Change driver"),
    "pickup": ("Pick up cargo", "Pick up trailer"),
    "delivery": ("Deliver cargo", "Drop off trailer"),
    "work_other": ("Fueling", "Maintenance", "Other work-related business", "Provide services"),
    "rest": ("Meal", "Resting"),
    "anomaly": ("Fail to deliver/pick up", "Queuing", "Personal errands"),
    "travel": ("Travel as indicated by GPS and verified by user",),
    "gap": ("Other please specify", "GPS data gap"),
}


def activities_in(cells: Iterable[str]) -> dict[str, list[str]]:
    """The activities that each cell names.

    A cell may name several, parted by ; or |. If most names are Table 1's, its answers become its types.
    Otherwise the diary has its own set, in which "meal" need not mean rest.
    """
    named = {cell: [name.strip() for name in re.split("[;|]", cell) if name.strip()] or ["gap"] for cell in cells}
    names = {name for parts in named.values() for name in parts}
    table = {_letters(answer): kind for kind in TYPES for answer in (kind, *_ANSWERS.get(kind, ()))}
    types = {name: table[_letters(name)] for name in names if _letters(name) in table}
    if len(types) * 2 <= len(names):
        types = {name: kind for name, kind in types.items() if kind in ("travel", "gap")}
    return {cell: [types.get(name, name) for name in parts] for cell, parts in named.items()}


def rank(activity: str) -> tuple[float, str]:
    """Sorts by Table 1. Other activities come after its stops and before travel, by name."""
    return (TYPES.index(activity) if activity in TYPES else TYPES.index("travel") - 0.5), activity


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
