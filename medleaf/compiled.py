"""Loops that arrays cannot express well, as machine code."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _ForgivingCache(FunctionCache):
    """With Numba's own, a full disk or a file that a crash left empty would stop all tagging."""

    def __init__(self, loop: Callable[..., Any]) -> None:
        super().__init__(loop)  # type: ignore[no-untyped-call]
        # Numba writes its index before the code. Under one name, a failure between the two would revive older code.
        stamp = self._impl.locator.get_source_stamp()
        name = f"{self._impl.filename_base}.{zlib.crc32(repr((stamp, numba.__version__)).encode()):x}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiled(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Numba compiles it at its first call. It runs without the interpreter's lock, and checks no index."""
    # Sums may be reordered, which lets them use vector instructions.
    function: Any = numba.njit(loop, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    with suppress(RuntimeError):  # No folder is writable, so each process compiles anew.
        function._cache = _ForgivingCache(loop)
    return cast(Callable[Arguments, Result], function)
