"""Loops that array operations cannot express well, compiled by Numba."""

import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Sums may be reordered, which lets them use vector instructions.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_PARTS: list[Any] = []


def compiled(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compiled at its first call and cached on disk. It releases the GIL, and checks no index.

    A cache that is damaged or cannot be written costs only the time to compile.
    """
    # Numba writes a cache's index before its code. Under one name, a failure between the two would revive older code.
    sources = b"".join(path.read_bytes() for path in sorted(_source_files(loop, set())))
    loop.__qualname__ += f"_{zlib.crc32(sources + numba.__version__.encode()):x}"
    function: Any = numba.njit(loop, nogil=True, **_OPTIONS)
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
    _PARTS.append(function)
    return function


def _source_files(function: Any, found: set[Path]) -> set[Path]:
    """Its own, and those of the parts that its module imports: Numba would not notice a change in them."""
    if (path := Path(inspect.getfile(function))) not in found:
        found.add(path)
        for value in function.__globals__.values():
            if any(value is part for part in _PARTS):
                _source_files(value, found)
    return found
