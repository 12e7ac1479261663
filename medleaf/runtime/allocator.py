"""Limits on what glibc, oneDNN and the garbage collector keep. Importing this does not import torch."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each of 1,024 shapes. Batches seldom share one, and the heap would grow by 200 MB.

    For Medleaf's own processes, before their first batch. A program that uses the library keeps its own settings.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "8")


def keep_working_memory() -> None:
    """glibc would hand back a batch's pages, only to fault them in for the next: a tenth of two threads' time."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # The most that it allows.
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def return_free_memory() -> None:
    """glibc keeps every page that was ever used, including those that a replaced model freed."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def tune_for_chunks() -> None:
    """For a worker's process."""
    keep_working_memory()
    gc.set_threshold(30_000)  # At the usual one, the collector would scan each chunk's objects several times.
    sys.setswitchinterval(0.0003)  # While a file is read, the tagger waits this long after each compiled call.


@contextmanager
def long_lived() -> Iterator[None]:
    """Keep what the block makes from full collections, which stop every thread for 100 ms to go over two models.

    Such objects are still freed once nothing refers to them, but never from a cycle.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 1 << 30)
    try:
        yield
        gc.collect()  # A frozen cycle of garbage would keep whatever it refers to.
        gc.freeze()
    finally:
        gc.set_threshold(young, middle, old)
