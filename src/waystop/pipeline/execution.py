"""Where the pass over the fixes runs: in memory, part by part from disk, or on a cluster."""

import hashlib
import logging
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from waystop.activities.model import Model
from waystop.core.atomic import writing_to
from waystop.core.errors import InputError, OutputError
from waystop.core.progress import progress
from waystop.core.threads import in_threads
from waystop.core.version import __version__
from waystop.halts.detector import Detector
from waystop.pipeline.cluster import connect, survey_on
from waystop.pipeline.parts import Parts, survey_part
from waystop.pipeline.stages import Survey, survey_fixes
from waystop.reading.fixes import Source

MAX_BYTES_IN_MEMORY = 600 * 2**20
WORK_FOLDER = ".waystop-parts"

log = logging.getLogger("waystop")


@dataclass(frozen=True)
class Job:
    """The pass over some input. `reading` holds the options that the source was opened with."""

    source: Source
    reading: dict[str, Any]
    model: Model
    detector: Detector

    def run(self, parts: Parts, scheduler: str | None) -> tuple[Survey, list[dict[str, Any]]]:
        """The survey of all vehicles, and how each file was read."""
        with ExitStack() as stack:
            client = stack.enter_context(connect(scheduler)) if scheduler else None
            manifest = parts.manifest
            if manifest and self.source.files and manifest["job"] == self._fingerprint():
                log.info("Resuming the interrupted run, with %d parts left to do.", len(parts.unfinished()))
            else:
                chunks = progress(self.source.chunks(), "Reading", unit="chunk")
                held, fits = _take(chunks, MAX_BYTES_IN_MEMORY if self.source.files else float("inf"))
                if fits and not client:
                    fixes = pl.concat(held, how="diagonal_relaxed")
                    return survey_fixes(fixes, self.model, self.detector), self.source.summary()
                with writing_to(parts.folder):
                    parts.deal(_release(held, chunks), sum(path.stat().st_size for path in self.source.files))
                manifest = {"job": self.source.files and self._fingerprint(), "inputs": self.source.summary()}
                parts.seal(manifest)
            if client:
                survey_on(client, parts.unfinished(), self.model, self.detector)
            else:
                # Two at a time, so that one is worked on while the other is read or written.
                survey = partial(survey_part, model=self.model, detector=self.detector)
                in_threads(survey, parts.unfinished(), "Finding halts", most=2)
        return Survey.combine(parts.surveys()), manifest["inputs"]

    def _fingerprint(self) -> str:
        """Changes with anything that a stored survey depends on."""
        paths = [*self.source.files, *map(Path, self.reading.get("dbc") or [])]
        files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        with tempfile.TemporaryDirectory() as scratch:
            self.model.save(Path(scratch) / "model")
            model = (Path(scratch) / "model").read_bytes()
        return hashlib.sha256(repr((__version__, files, self.reading, self.detector)).encode() + model).hexdigest()


@contextmanager
def work_folder(output: Path | None) -> Iterator[Parts]:
    """Room for parts: in the output folder, where an interrupted run leaves them, or else in a temporary one."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="waystop-") as scratch:
            yield Parts(Path(scratch) / WORK_FOLDER)
        return
    parts, existed = Parts(output / WORK_FOLDER), output.exists()
    try:
        yield parts
    except (InputError, OutputError):
        # Bad input will not be resumed, and a full disk needs its space back.
        parts.discard()
        if not existed:
            with suppress(OSError):
                output.rmdir()
        raise
    parts.discard()


def _take(chunks: Iterator[pl.DataFrame], limit_bytes: float) -> tuple[deque[pl.DataFrame], bool]:
    """Chunks until they pass the limit, and whether that was all of them."""
    held: deque[pl.DataFrame] = deque()
    size = 0.0
    for chunk in chunks:
        held.append(chunk)
        size += chunk.estimated_size()
        if size > limit_bytes:
            return held, False
    return held, True


def _release(held: deque[pl.DataFrame], rest: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.popleft()
    yield from rest
