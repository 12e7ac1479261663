"""Plain LSTM language models: the paper's baseline, and the discriminator's model of a sentence."""

import copy
import math
from collections.abc import Sequence

import torch
from torch.nn import functional as F

from medleaf.captions.networks import Decoder, by_length
from medleaf.captions.vocabulary import BOUNDARY, PAD
from medleaf.training.captions.config import Config
from medleaf.training.captions.dataset import shuffled_batches
from medleaf.training.captions.epochs import run_epochs, set_learning_rate
from medleaf.training.run_directory import RunDirectory

_DROPOUT = 0.2


def train_language_model(
    name: str,
    model: Decoder,
    rows: Sequence[list[int]],
    valid: Sequence[list[int]],
    epochs: int,
    config: Config,
    run: RunDirectory,
) -> Decoder:
    """Train, and return the model of the epoch with the lowest perplexity on `valid`."""
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    best = copy.deepcopy(model)

    def run_epoch(epoch: int) -> str:
        set_learning_rate(optimizer, config.learning_rate, epoch / epochs)
        for _, ids in shuffled_batches(rows, config.batch, model.bias.device):
            logits = model(ids, dropout=_DROPOUT)
            optimizer.zero_grad()
            F.cross_entropy(logits.flatten(0, 1), ids.flatten(), ignore_index=PAD, reduction="sum").backward()
            optimizer.step()
        if (current := perplexity(model, valid)) < perplexity(best, valid):
            best.load_state_dict(model.state_dict())
        return f"validation perplexity {current:.2f}"

    run_epochs(run, name, epochs, config.seed, {"model": model, "best": best, "optimizer": optimizer}, run_epoch)
    return best.eval().requires_grad_(False)


@torch.no_grad()
def perplexity(model: Decoder, rows: Sequence[list[int]]) -> float:
    """Per token, the end of each row counted as one."""
    ended = [[*row, BOUNDARY] for row in rows]
    losses = (
        F.cross_entropy(model(ids).flatten(0, 1), ids.flatten(), ignore_index=PAD, reduction="sum").item()
        for _, ids in by_length(ended, model.bias.device)
    )
    return math.exp(sum(losses) / sum(map(len, ended)))
