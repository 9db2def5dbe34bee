"""Files that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from waystop.core.errors import OutputError, WaystopError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a failure of the file system into advice."""
    try:
        yield
    except WaystopError:
        raise
    except OSError as error:
        raise OutputError(
            f"{path}: cannot write here ({error.strerror or error}). Earlier results are unchanged. "
            f"{'Free some space, or choose' if error.errno in _FULL else 'Choose'} another place with -o."
        ) from error


@contextmanager
def new_files(folder: str | os.PathLike[str], outdated: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` together, if the block succeeds.

    The files named in `outdated` are removed in the same step. Nothing else in `folder` is touched.
    """
    folder = Path(folder)
    existed = folder.exists()
    if existed and not folder.is_dir():
        raise OutputError(f"{folder}: this is a file, where a folder is needed. Give -o another name.")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".waystop-", dir=folder))
        try:
            (scratch / "new").mkdir()
            yield scratch / "new"
            _swap(scratch, folder, outdated)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if not existed:
                with suppress(OSError):  # Succeeds only if the folder is still empty.
                    folder.rmdir()


@contextmanager
def new_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that replaces `path`, if the block succeeds."""
    path = check_file(Path(path))
    with new_files(path.parent) as scratch:
        yield scratch / path.name


def check_file(path: Path) -> Path:
    """Refuse a path that holds a folder, a device or the like."""
    if path.exists() and not path.is_file():
        raise OutputError(f"{path}: this is not a plain file. Give -o the name of a file.")
    return path


def check_writable(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that cannot be written, before long work and not after it."""
    with new_files(folder):
        return Path(folder)


def _swap(scratch: Path, folder: Path, outdated: Iterable[str]) -> None:
    fresh = sorted(path.name for path in (scratch / "new").iterdir())
    (scratch / "old").mkdir()
    moves = [
        (folder / name, scratch / "old" / name)
        for name in sorted({*fresh, *(Path(name).name for name in outdated)})
        if (folder / name).is_file()
    ]
    moves += [(scratch / "new" / name, folder / name) for name in fresh]
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if not source.exists():
                target.replace(source)
        raise
