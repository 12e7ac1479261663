"""Work on several batches at once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only wait for the GIL, so further cores go to the operations within a batch.
_MOST_THREADS = 4
_STARTING_POOL = threading.Lock()


def prefetch(work: Callable[[Item], Result], items: Iterable[Item], pool: ThreadPoolExecutor) -> Iterator[Result]:
    """Like `map`, but a few items ahead of the caller. `Executor.map` would run through all, and hold every result."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > 2 * _MOST_THREADS:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def parallel_batches() -> int:
    """How many batches `map_batches` works on at once, given enough."""
    with _STARTING_POOL:
        return min(torch.get_num_threads(), _MOST_THREADS)


def map_batches(work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
    """Divide torch's cores among the batches: most of the tagger's operations are too small to split."""
    if min(parallel_batches(), len(batches)) < 2:
        return map(work, batches)
    with _STARTING_POOL:
        return prefetch(work, batches, _pool(torch.get_num_threads(), os.getpid()))


@cache
def _pool(cores: int, pid: int) -> ThreadPoolExecutor:
    """Threads that each keep a share of the cores. A forked process inherits no thread, hence `pid`."""
    threads = min(cores, _MOST_THREADS)
    pool, all_started = ThreadPoolExecutor(threads, "batch"), threading.Barrier(threads)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # A thread's first call adopts the process's number, and would undo the next line.
        torch.set_num_threads(cores // threads)
        all_started.wait()

    list(pool.map(take_share, range(threads)))
    torch.set_num_threads(cores)  # The number last set is also the one that new threads begin with.
    return pool
