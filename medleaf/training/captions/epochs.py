"""What the caption model's training loops share: the loop over epochs and the learning-rate schedule."""

import logging
from collections.abc import Callable, Mapping

import torch

from medleaf.training.run_directory import RunDirectory, Stateful

log = logging.getLogger(__name__)


def run_epochs(
    run: RunDirectory, name: str, epochs: int, seed: int, parts: Mapping[str, Stateful], run_epoch: Callable[[int], str]
) -> None:
    """Call `run_epoch` for each epoch not yet saved, and log what it returns. It may change only `parts`."""
    if done := run.restore(name, parts):
        log.info("%s: resuming after epoch %d of %d", name, done, epochs)
    for epoch in range(done, epochs):
        # Seeding each epoch by its number leaves no random state to save.
        torch.manual_seed(seed * 100_003 + epoch)
        summary = run_epoch(epoch)
        run.save(name, epoch + 1, parts)
        log.info("%s: epoch %d of %d, %s", name, epoch + 1, epochs, summary)


def set_learning_rate(optimizer: torch.optim.Optimizer, peak: float, progress: float) -> None:
    """Hold the peak for the first half of training, then decay linearly to a twentieth of it."""
    for group in optimizer.param_groups:
        group["lr"] = peak * max(0.05, min(1.0, 2 * (1 - progress)))
