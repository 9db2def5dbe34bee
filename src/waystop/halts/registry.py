"""The detectors by name, and as data for model files."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from waystop.core.errors import require
from waystop.halts.cbsmot import CBSMoT
from waystop.halts.detector import Detector
from waystop.halts.gve import GVE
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


def as_detector(detector: str | Detector) -> Detector:
    """A detector as it is, or the one of that name with its default parameters."""
    if not isinstance(detector, str):
        return detector
    require(detector in DETECTORS, f"There is no detector {detector!r}. Choose from {', '.join(DETECTORS)}.")
    return DETECTORS[detector]()


def describe(detector: Any) -> dict[str, Any]:
    """A detector's name and parameters, ready for JSON."""
    names = {kind: name for name, kind in DETECTORS.items()}
    parameters = {
        name: {"seconds": value.total_seconds()} if isinstance(value, timedelta) else value
        for name, value in asdict(detector).items()
    }
    return {"name": names.get(type(detector), type(detector).__name__), "parameters": parameters}


def rebuild(description: dict[str, Any]) -> Detector:
    """Undo `describe`."""
    parameters = {
        name: timedelta(seconds=value["seconds"]) if isinstance(value, dict) else value
        for name, value in description["parameters"].items()
    }
    return DETECTORS[description["name"]](**parameters)
