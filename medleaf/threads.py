"""Work on several batches at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only wait for the interpreter's lock, so further cores go to the operations within a batch.
_MOST_THREADS = 4


def ahead(
    work: Callable[[Item], Result], items: Iterable[Item], *, threads: int, start: Callable[[], None] | None = None
) -> Iterator[Result]:
    """Like `map`, but a few items ahead of the caller. `Executor.map` would run through all, and hold every result."""
    if not threads:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, initializer=start) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def lanes() -> int:
    """How many batches `side_by_side` works on at once, given enough."""
    return min(torch.get_num_threads(), _MOST_THREADS)


def side_by_side(work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
    """Share torch's cores out among the batches: most of the tagger's operations are too small to split."""
    cores, threads = torch.get_num_threads(), min(lanes(), len(batches))
    if threads < 2:
        yield from map(work, batches)
        return

    def take_share() -> None:
        torch.get_num_threads()  # A thread's first call adopts the process's number, and would undo the next line.
        torch.set_num_threads(cores // threads)

    try:
        yield from ahead(work, batches, threads=threads, start=take_share)
    finally:
        torch.set_num_threads(cores)  # The number last set is also the one that new threads begin with.
