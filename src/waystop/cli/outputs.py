"""Checking where results will go, before the work and not after it."""

from collections.abc import Iterable
from pathlib import Path

from waystop.core.atomic import check_file, check_writable
from waystop.reading.inputs import protect_inputs


def check_outputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse files that cannot be written, or that would replace an input."""
    outputs = [check_file(path) for path in outputs]
    for folder in {path.parent for path in outputs}:
        check_writable(folder)
    protect_inputs(outputs, inputs)
