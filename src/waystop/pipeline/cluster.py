"""Surveying parts on a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from waystop.activities.model import Model
from waystop.core.errors import UsageError, require, require_extra
from waystop.core.progress import progress
from waystop.core.version import __version__
from waystop.halts.detector import Detector
from waystop.pipeline.parts import survey_part

CONNECT_S = 10
WORKERS_S = 120

log = logging.getLogger("waystop")


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at this address."""
    require_extra("dask", "--scheduler", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"--scheduler {address}: no scheduler answers there. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    with client:
        yield client


def survey_on(client: Any, parts: list[Path], model: Model, detector: Detector) -> None:
    """Have the workers survey these parts. The scheduler gives a lost worker's parts to another."""
    from distributed import KilledWorker, as_completed

    try:
        client.wait_for_workers(1, timeout=WORKERS_S)
    except TimeoutError as error:
        raise UsageError("--scheduler: it has no workers. Start some with `dask worker ADDRESS`.") from error
    log.info("Surveying %d parts on the cluster.", len(parts))
    shared = {"model": model, "detector": detector, "version": __version__}
    tasks = client.map(_work, [part.absolute() for part in parts], pure=False, **shared)
    try:
        for task in progress(as_completed(tasks, loop=client.loop), "Finding halts", len(tasks), "part"):
            task.result()
    except KilledWorker as error:
        raise UsageError(
            "--scheduler: one part ended every worker that tried it. Give the workers more memory, and run again."
        ) from error


def _work(part: Path, model: Model, detector: Detector, version: str) -> None:
    require(version == __version__, f"A worker has waystop {__version__}, not {version}. Install the same on all.")
    require(part.exists(), f"A worker cannot see {part}. Put the output folder on storage that all machines share.")
    survey_part(part, model, detector)
