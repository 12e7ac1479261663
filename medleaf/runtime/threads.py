"""Work on several batches at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only wait for the GIL.
_MOST_THREADS = 8


def prefetch(work: Callable[[Item], Result], items: Iterable[Item], pool: ThreadPoolExecutor) -> Iterator[Result]:
    """Like `map`, but a few items ahead of the caller. `Executor.map` would run through all, and hold every result."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > _MOST_THREADS:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def parallel_batches() -> int:
    """How many batches to work on at once. torch's number of threads follows `MEDLEAF_THREADS` and the machine."""
    return min(torch.get_num_threads(), _MOST_THREADS)


def map_batches(work: Callable[[Item], Result], batches: Sequence[Item], threads: int) -> Iterator[Result]:
    if min(threads, len(batches)) < 2:
        return map(work, batches)
    return prefetch(work, batches, _pool(threads, os.getpid()))


@cache
def _pool(threads: int, pid: int) -> ThreadPoolExecutor:
    """A forked process inherits no thread, hence `pid`."""
    return ThreadPoolExecutor(threads, "batch")
