"""The model file: a ZIP archive of one JSON header and plain NumPy arrays. Loading it runs no code."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from waystop.core.arrays import Array
from waystop.core.atomic import new_file
from waystop.core.errors import ModelError
from waystop.core.version import __version__

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**31

Model = TypeVar("Model")
Settings = dict[str, Any]
Arrays = dict[str, Array]


def save_model_file(path: str | os.PathLike[str], kind: str, settings: Settings, arrays: Arrays) -> None:
    """Write a model. The same model gives the same bytes."""
    header = {"format": FORMAT_VERSION, "written_by": __version__, "kind": kind, "settings": settings}
    with new_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, indent=1), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED)


def load_model_file(path: str | os.PathLike[str], kinds: Mapping[str, Callable[[Settings, Arrays], Model]]) -> Model:
    """Build a model with the function that `kinds` holds for the file's kind.

    That function may raise KeyError, IndexError, TypeError or ValueError for content that makes no sense.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 2 GiB")
            header = json.loads(archive.read("model.json"))
            _check_header(path, header, list(kinds))
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        return kinds[header["kind"]](header["settings"], arrays)
    except ModelError:
        raise
    except FileNotFoundError:
        raise ModelError(f"{path}: there is no such model file. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError,
            AttributeError, MemoryError) as error:  # fmt: skip
        raise ModelError(
            f"{path}: this is not a waystop model, or it is damaged ({error}). Restore the file or fit it again."
        ) from error


def _check_header(path: str | os.PathLike[str], header: Settings, kinds: list[str]) -> None:
    if header["format"] > FORMAT_VERSION:
        raise ModelError(
            f"{path}: a newer waystop wrote this model, in format {header['format']}; "
            f"this version reads up to format {FORMAT_VERSION}. Upgrade waystop."
        )
    if header["kind"] not in kinds:
        raise ModelError(
            f"{path}: this model is of the kind {header['kind']!r}. Give one of the kind {' or '.join(kinds)}."
        )
