"""Loops that array operations cannot express well, compiled by Numba."""

import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Sums may be reordered, which lets them use vector instructions.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
# Where the parts and constants are that loops import, and that Numba builds into their code.
_SHARED_SOURCES = "runtime/*.py", "text/*.py", "mesh/tree.py", "tagger/**/*.py"


def compiled(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compiled at its first call and cached on disk. It releases the GIL, and checks no index.

    A cache that is damaged or cannot be written costs only the time to compile.
    """
    function: Any = numba.njit(_versioned(loop), nogil=True, **_OPTIONS)
    uncached = function
    with suppress(RuntimeError):  # No folder is writable.
        function = numba.njit(loop, nogil=True, cache=True, **_OPTIONS)

    @wraps(loop)
    def call(*arguments: Any) -> Any:
        nonlocal function
        try:
            return function(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):
            damaged, function = function, uncached
            with suppress(OSError):
                damaged.recompile()  # This empties the cache, for the next process to fill.
            return function(*arguments)

    return cast(Callable[Arguments, Result], call)


def compiled_part(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that only compiled code calls."""
    register_jitable(**_OPTIONS)(function)
    return function


def is_first_run() -> bool:
    """Whether loops will have to be compiled, and can then be cached. It is true once."""

    def marker() -> None:
        pass

    with suppress(RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        function: Any = numba.njit(_versioned(marker), cache=True)
        function()
        return not function.stats.cache_hits
    return False


def _versioned(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Named for its sources: Numba notices no change in another file, and its own check can revive older code."""
    loop.__qualname__ += f"_{zlib.crc32(Path(inspect.getfile(loop)).read_bytes(), _shared_sources()):x}"
    return loop


@cache
def _shared_sources() -> int:
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in _SHARED_SOURCES for file in package.glob(pattern))
    return zlib.crc32(b"".join(map(Path.read_bytes, files)) + numba.__version__.encode())
