"""Trains the discriminator's model of word order, on sentences and their shuffles."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

import torch
from torch.nn import functional as F

from medleaf.captions.discriminator import Discriminator
from medleaf.captions.text import Sentence, words
from medleaf.captions.vocabulary import BOUNDARY, FULL_STOP, PAD, UNKNOWN
from medleaf.training.captions.config import Config
from medleaf.training.captions.corruptions import Corrupter
from medleaf.training.captions.dataset import shuffled_batches
from medleaf.training.captions.epochs import run_epochs, set_learning_rate
from medleaf.training.run_directory import RunDirectory

_EPOCHS = 8
_BATCH = 64
_DROPOUT = 0.2
_WORD_DROPOUT = 0.08


def train_order_model(
    discriminator: Discriminator, sentences: Sequence[Sentence], config: Config, run: RunDirectory
) -> None:
    """Start from the language model's weights. Commas are left out, as their absence would identify a shuffle."""
    model, vocabulary, device = discriminator.order_model, discriminator.vocabulary, discriminator.unigram.device
    model.embedding.load_state_dict(discriminator.sentence_model.embedding.state_dict())
    model.lstm.load_state_dict(discriminator.sentence_model.lstm.state_dict())
    torch.nn.init.zeros_(model.output.weight)
    torch.nn.init.zeros_(model.output.bias)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    whole = [[words(sentence)] for sentence in sentences]

    def run_epoch(epoch: int) -> str:
        set_learning_rate(optimizer, config.learning_rate / 2, epoch / _EPOCHS)
        corrupter = Corrupter(vocabulary.tokens, config.seed * _EPOCHS + epoch)
        real = whole + corrupter.apply(corrupter.telegraphic, Random(epoch).sample(whole, len(whole) // 3))
        rows = [vocabulary.encode(text) for text in real + corrupter.apply(corrupter.shuffled, real)]
        losses = []
        for indices, ids in shuffled_batches(rows, _BATCH, device):
            dropped = (torch.rand(ids.shape, device=device) < _WORD_DROPOUT) & (ids > FULL_STOP)
            scores = model(ids.masked_fill(dropped, UNKNOWN).masked_fill(ids == BOUNDARY, PAD), _DROPOUT)
            loss = F.binary_cross_entropy_with_logits(scores, (indices < len(real)).float())
            optimizer.zero_grad()
            loss.backward(inputs=list(model.parameters()))
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            losses.append(loss.item())
        return f"loss {fmean(losses):.3f}"

    run_epochs(run, "order model", _EPOCHS, config.seed, {"model": model, "optimizer": optimizer}, run_epoch)
    model.eval().requires_grad_(False)
