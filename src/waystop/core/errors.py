"""The errors that a user can put right. Each message gives the file, the cause and the remedy."""

from importlib.util import find_spec


class WaystopError(Exception):
    """Base of all errors below. The command prints the message and ends with status 2."""


class InputError(WaystopError, ValueError):
    """A file or table is missing, broken, ambiguous or past a limit."""


class UsageError(WaystopError, ValueError):
    """An option or parameter cannot be used."""


class ModelError(WaystopError, ValueError):
    """A model file is damaged, of another kind or too new."""


class OutputError(WaystopError, OSError):
    """Results cannot be written."""


def require(condition: bool, message: str) -> None:
    """Refuse a parameter."""
    if not condition:
        raise UsageError(message)


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse work whose optional libraries are not installed."""
    require(
        all(find_spec(module) for module in modules),
        f'{purpose} needs the "{extra}" extra. In the waystop folder, run: pip install ".[{extra}]"',
    )
