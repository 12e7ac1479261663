"""The training loop."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from rich.progress import Progress

from medleaf.errors import TrainingError
from medleaf.runtime.device import has_bfloat16
from medleaf.runtime.threads import prefetch
from medleaf.tagger.features.featuriser import Batch, Featuriser
from medleaf.tagger.features.vocabulary import PADDING, UNKNOWN
from medleaf.tagger.nn.network import Network
from medleaf.training.run_directory import RunDirectory, Stateful
from medleaf.training.tagger.batches import Planned, plan_epoch
from medleaf.training.tagger.corpus import Corpus, Examples
from medleaf.training.tagger.losses import decoder_loss, node_chances, output_loss
from medleaf.training.tagger.optimizers import Optimizers
from medleaf.training.tagger.process_group import ProcessGroup
from medleaf.training.tagger.recipe import Recipe

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 120


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """The momentum of a rarely used row decays into denormal numbers, which a CPU handles slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass(frozen=True)
class Trainer:
    network: Network
    corpus: Corpus
    featurisers: Sequence[Featuriser]
    """For each fold, a featuriser whose statistics leave it out."""
    recipe: Recipe
    run: RunDirectory
    progress: Progress
    group: ProcessGroup
    earlier: Featuriser | None = None
    """That of the version which is being continued. Its counts tell how settled each embedding is."""

    @_flushing_denormals()
    def train(self, validate: Callable[[], float] | None = None) -> None:
        optimizers = Optimizers(self.network, self.recipe, self.group.size, self.earlier)
        parts: dict[str, Stateful] = {"network": self.network} | {str(i): one for i, one in enumerate(optimizers.all)}
        if step := self.run.restore("network", parts):
            log.info("Resuming at step %d", step)
        steps_per_epoch = len(self._share(0))
        total = steps_per_epoch * self.recipe.epochs
        task = self.progress.add_task("Training", total=total, completed=step)
        saved = time.monotonic()
        for epoch in range(step // steps_per_epoch, self.recipe.epochs):
            self.network.train()
            # The main process's batches decide the folds, so that all processes keep the same embeddings.
            folds = [planned.fold for planned in plan_epoch(self.corpus, self.recipe, epoch)[:: self.group.size]]
            for inputs in self._read_ahead(self._share(epoch)[step % steps_per_epoch :]):
                optimizers.start_fold(folds[step % steps_per_epoch])
                torch.manual_seed((self.recipe.seed * 1_000_003 + step * self.group.size + self.group.rank) % 2**32)
                loss = self._learn(*inputs)
                optimizers.step(step, total)
                step += 1
                self.progress.advance(task)
                if self.group.is_main and time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    self.run.save("network", step, parts)
                    saved = time.monotonic()
                    log.info("Step %d of %d: loss %.1f", step, total, loss)
            self.network.eval()
            if self.group.is_main and validate:
                self.run.save("network", step, parts)
                f1 = validate()
                log.info("Epoch %d of %d: micro-F1 %.4f on the validation articles", epoch + 1, self.recipe.epochs, f1)
        self.network.eval()

    def _share(self, epoch: int) -> list[Planned]:
        """This process's batches. All processes take equally many, so the last step may repeat some."""
        plan, group = plan_epoch(self.corpus, self.recipe, epoch), self.group
        return [plan[(first + group.rank) % len(plan)] for first in range(0, len(plan), group.size)]

    def _read_ahead(self, plan: list[Planned]) -> Iterator[tuple[Examples, Featuriser, Batch]]:
        def read(planned: Planned) -> tuple[Examples, Featuriser, Batch]:
            examples, featuriser = planned.read(self.corpus), self.featurisers[planned.fold]
            return (
                examples,
                featuriser,
                featuriser.featurise(featuriser.annotator.annotate(examples.texts), examples.years),
            )

        if self.group.device.type == "cpu":
            yield from map(read, plan)
        else:
            with ThreadPoolExecutor(1) as pool:
                yield from prefetch(read, plan, pool)

    def _learn(self, examples: Examples, featuriser: Featuriser, batch: Batch) -> float:
        """Add up one batch's gradients, and return its loss."""
        network, recipe, device = self.network, self.recipe, self.group.device
        dropped = (torch.rand(batch.words.shape) < recipe.word_dropout) & (batch.words != PADDING)
        batch.words.masked_fill_(dropped, UNKNOWN)
        batch = batch.to(device)
        encoded = network.encode(batch, torch.bfloat16 if has_bfloat16(device) else None)
        chances = node_chances(featuriser.statistics.node_counts).to(device) if recipe.stochastic_node_loss else None
        loss = recipe.decoder_loss_weight * decoder_loss(
            network.decoder, encoded, batch, examples, featuriser.tree, chances
        )
        if network.config.scored:
            loss = loss + output_loss(network.decode(encoded, batch).outputs, examples)
        loss = loss / recipe.batch_size
        if not loss.isfinite():
            raise TrainingError("training diverged: lower the learning rates")
        loss.backward()
        self.group.average_gradients(network.parameters())
        return loss.item()
