"""One colour for each activity."""

from collections.abc import Iterable
from itertools import cycle
from typing import TypeAlias

Palette: TypeAlias = dict[str, str]

# Any two of these fifteen colours stay apart with normal, protan, deutan and tritan vision.
# The order is that of legends and stacks: work first, absence last.
_NAMED: Palette = {
    "stop": "#e69f00",
    "delivery": "#aa3377",
    "pickup": "#117733",
    "pickup_delivery": "#785ef0",
    "work_other": "#4477aa",
    "service": "#a6dba0",
    "fuel": "#7a0c0c",
    "rest": "#f0e442",
    "anomaly": "#111111",
    "parked": "#663f4b",
    "traffic": "#d55e00",
    "travel": "#56b4e9",
    "base": "#23397a",
    "gap": "#9a9a9a",
    "off_shift": "#dde1e7",
}
# These mean the same in every report, so no other activity borrows their colours.
_RESERVED = ("traffic", "travel", "base", "gap", "off_shift")


def palette_for(activities: Iterable[str]) -> Palette:
    """A colour for each activity, in legend order. Other names borrow the colours of absent ones."""
    present = set(activities)
    lendable = [name for name in _NAMED if name not in _RESERVED]
    spare = cycle(_NAMED[name] for name in [name for name in lendable if name not in present] or lendable)
    borrowed = {name: next(spare) for name in sorted(present - set(_NAMED))}
    return borrowed | {name: colour for name, colour in _NAMED.items() if name in present}
