"""Loops that arrays cannot express well, as machine code."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from numba import njit

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Numba compiles it at its first call. It runs without the interpreter's lock, and checks no index."""
    # Sums may be reordered, which lets them use vector instructions.
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    try:
        function = njit(loop, cache=True, **options)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable: each process compiles anew.
        function = njit(loop, **options)
    return cast(Callable[Arguments, Result], function)
