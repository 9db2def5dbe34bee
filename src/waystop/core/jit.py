"""Compiling loops with Numba."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("waystop")


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code wherever something is writable.

    A kernel may use helpers and constants of its own file and of `core.geo` only: a change to any other file
    would not renew the cache.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or platformdirs.user_cache_dir("waystop")) / _geo_checksum())
    with suppress(RuntimeError):  # Raised where nothing is writable; each process then compiles for itself.
        compiled._cache = _QuickCache(function)
    numba.config.CACHE_DIR = chosen
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile into the kernels that call it. Called from Python, it stays a Python function."""
    return cast(Function, numba.extending.register_jitable(error_model="numpy", forceinline=True)(function))


@cache
def _geo_checksum() -> str:
    return f"kernels-{zlib.crc32(Path(__file__).with_name('geo.py').read_bytes()):08x}"


@cache
def _announce() -> None:
    log.info("Compiling for this machine. This happens once; later runs start at once.")


class _LeanEntries(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Leaves out the empty environments of inner functions. Restoring them imports much of Numba for nothing."""

    def reduce(self, compiled: Any) -> Any:
        *rest, environments = super().reduce(compiled)
        return (*rest, tuple(each for each in environments if each.consts))


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads machine code without first readying the compiler, which takes longer than a small run does."""

    _impl_class = _LeanEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("waystop."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
