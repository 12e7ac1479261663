"""The processes that train one model together under `torchrun`. Without it, the group is this process alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

# The others wait while the main process reads and counts the corpus, which takes hours for a large one.
_TIMEOUT = timedelta(days=2)


@dataclass(frozen=True)
class ProcessGroup:
    """The main process prepares the data, validates, saves and publishes. All take a share of each step's articles."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @contextmanager
    def main_process_first(self) -> Iterator[None]:
        if not self.is_main:
            distributed.barrier()
        yield
        if self.is_main and self.size > 1:
            distributed.barrier()

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        """By hand, since an `Embedding` adds its gradient where `DistributedDataParallel` would not see it."""
        if self.size > 1:
            gradients = [weight.grad.div_(self.size) for weight in weights if weight.grad is not None]
            for work in [distributed.all_reduce(gradient, async_op=True) for gradient in gradients]:
                work.wait()


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if not distributed.is_torchelastic_launched():
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group(distributed.get_default_backend_for_device(device), timeout=_TIMEOUT)
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
