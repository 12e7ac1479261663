"""The training loop."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from rich.progress import Progress

from medleaf.device import has_bfloat16
from medleaf.errors import TrainingError
from medleaf.tagger.lexicon import Batch, Lexicon
from medleaf.tagger.network import Network
from medleaf.tagger.vocabulary import PADDING, UNKNOWN
from medleaf.threads import ahead
from medleaf.training.tagger.batches import Planned, plan_epoch
from medleaf.training.tagger.corpus import Corpus, Examples
from medleaf.training.tagger.crew import Crew
from medleaf.training.tagger.losses import assigning_loss, node_chances, opening_loss
from medleaf.training.tagger.optimizers import Optimizers
from medleaf.training.tagger.recipe import Recipe

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 120


@dataclass(frozen=True)
class Trainer:
    network: Network
    corpus: Corpus
    lexicons: Sequence[Lexicon]
    """For each fold, a lexicon whose statistics never saw it."""
    recipe: Recipe
    state_file: Path
    progress: Progress
    crew: Crew

    def run(self, validate: Callable[[], float]) -> None:
        # The momentum of a rarely used row decays into denormal numbers, which a CPU handles slowly.
        torch.set_flush_denormal(True)
        optimizers = Optimizers(self.network, self.recipe, self.crew.size)
        step = self._restore(optimizers)
        steps_per_epoch = len(self._share(0))
        total = steps_per_epoch * self.recipe.epochs
        task = self.progress.add_task("Training", total=total, completed=step)
        saved = time.monotonic()
        for epoch in range(step // steps_per_epoch, self.recipe.epochs):
            self.network.train()
            # The leader's batches decide the turns, so that all processes keep the same tables.
            folds = [planned.fold for planned in plan_epoch(self.corpus, self.recipe, epoch)[:: self.crew.size]]
            for lesson in self._read_ahead(self._share(epoch)[step % steps_per_epoch :]):
                optimizers.turn_to(folds[step % steps_per_epoch])
                torch.manual_seed((self.recipe.seed * 1_000_003 + step * self.crew.size + self.crew.rank) % 2**32)
                loss = self._learn(*lesson)
                optimizers.step(step, total)
                step += 1
                self.progress.advance(task)
                if self.crew.leads and time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    self._save(optimizers, step)
                    saved = time.monotonic()
                    log.info("Step %d of %d: loss %.1f", step, total, loss)
            self.network.eval()
            if self.crew.leads:
                self._save(optimizers, step)
                f1 = validate()
                log.info("Epoch %d of %d: micro-F1 %.4f on the validation articles", epoch + 1, self.recipe.epochs, f1)
        self.network.eval()

    def _share(self, epoch: int) -> list[Planned]:
        """This process's batches. All processes take equally many, so the last step may repeat some."""
        plan, crew = plan_epoch(self.corpus, self.recipe, epoch), self.crew
        return [plan[(first + crew.rank) % len(plan)] for first in range(0, len(plan), crew.size)]

    def _read_ahead(self, plan: list[Planned]) -> Iterator[tuple[Examples, Lexicon, Batch]]:
        def read(planned: Planned) -> tuple[Examples, Lexicon, Batch]:
            examples, lexicon = planned.read(self.corpus), self.lexicons[planned.fold]
            return examples, lexicon, lexicon.read(examples.texts)[0]

        return ahead(read, plan, threads=int(self.crew.device.type == "cuda"))

    def _learn(self, examples: Examples, lexicon: Lexicon, batch: Batch) -> float:
        """Add up one batch's gradients, and return its loss."""
        network, recipe, device = self.network, self.recipe, self.crew.device
        dropped = (torch.rand(batch.words.shape) < recipe.word_dropout) & (batch.words != PADDING)
        batch.words.masked_fill_(dropped, UNKNOWN)
        batch = batch.to(device)
        encoded = network.encode(batch, torch.bfloat16 if has_bfloat16(device) else None)
        chances = node_chances(lexicon.statistics.node_counts).to(device) if recipe.stochastic_node_loss else None
        loss = recipe.opening_weight * opening_loss(network.walk, encoded, batch, examples, lexicon.tree, chances)
        if network.config.judged:
            loss = loss + assigning_loss(network.decode(encoded, batch), examples, len(lexicon.mesh))
        loss = loss / recipe.batch_size
        if not loss.isfinite():
            raise TrainingError("training diverged: lower the learning rates")
        loss.backward()
        self.crew.average_gradients(network.parameters())
        return loss.item()

    def _save(self, optimizers: Optimizers, step: int) -> None:
        draft = self.state_file.with_suffix(".draft")
        with draft.open("wb") as file:
            torch.save({"step": step, "network": self.network.state_dict(), "optimizers": optimizers.states()}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.state_file)

    def _restore(self, optimizers: Optimizers) -> int:
        """The number of steps already taken."""
        if not self.state_file.exists():
            return 0
        state = torch.load(self.state_file, map_location="cpu", weights_only=True)
        self.network.load_state_dict(state["network"])
        optimizers.restore(state["optimizers"])
        log.info("Resuming at step %d", state["step"])
        return int(state["step"])
