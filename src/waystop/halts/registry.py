"""The detectors by name, and as data for model files."""

from dataclasses import fields, is_dataclass
from datetime import timedelta
from typing import Any

from waystop.core.errors import require
from waystop.halts.cbsmot import CBSMoT, KnownSite
from waystop.halts.detector import Detector
from waystop.halts.gve import GVE
from waystop.halts.merging import Merged
from waystop.halts.sta import STA
from waystop.halts.standstills import Standstills
from waystop.halts.staypoints import StayPoints

DETECTORS: dict[str, type[Detector]] = {
    "standstills": Standstills,
    "staypoints": StayPoints,
    "gve": GVE,
    "sta": STA,
    "cbsmot": CBSMoT,
}
_PARTS: dict[str, type] = {**DETECTORS, "merged": Merged, "known_site": KnownSite}


def as_detector(detector: str | Detector) -> Detector:
    """A detector as it is, or the one of that name with its default parameters."""
    if not isinstance(detector, str):
        return detector
    require(detector in DETECTORS, f"There is no detector {detector!r}. Choose from {', '.join(DETECTORS)}.")
    return DETECTORS[detector]()


def describe(value: Any) -> Any:
    """A detector, or one of its parameters, ready for JSON."""
    if isinstance(value, timedelta):
        return {"seconds": value.total_seconds()}
    if isinstance(value, tuple | list):
        return [describe(item) for item in value]
    if not is_dataclass(value):
        return value
    name = next((name for name, kind in _PARTS.items() if kind is type(value)), type(value).__name__)
    return {"name": name, "parameters": {field.name: describe(getattr(value, field.name)) for field in fields(value)}}


def rebuild(value: Any) -> Any:
    """Undo `describe`."""
    if isinstance(value, list):
        return tuple(map(rebuild, value))
    if not isinstance(value, dict):
        return value
    if "seconds" in value:
        return timedelta(seconds=value["seconds"])
    return _PARTS[value["name"]](**{name: rebuild(item) for name, item in value["parameters"].items()})
