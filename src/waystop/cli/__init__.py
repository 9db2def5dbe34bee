"""The `waystop` command: thin shells over the Python calls.

Modules here import the library inside their functions, so that `--help` loads none of it.
"""

import gc
import logging
import signal
import sys

import typer

from waystop.cli import inspect, patterns, run, simulate, train
from waystop.core.errors import WaystopError

app = typer.Typer(
    help="Real stops, places, trips, diaries and patterns from vehicle telemetry. Start with: waystop demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in (run, inspect, train, patterns, simulate):
    app.add_typer(_module.app)


def main() -> None:
    """Run the command line."""
    log = logging.getLogger("waystop")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Ending by exception lets half-written files be cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Loading libraries makes many objects and no garbage. Searching them, then and at exit, is a fifth of a small run.
    gc.set_threshold(500_000)
    try:
        app(prog_name="waystop")
    except WaystopError as error:
        log.error("waystop: %s", error)
        sys.exit(2)
    finally:
        gc.freeze()
