"""How each kind of weight is updated, and how the learning rates change over a run."""

from typing import Any

import numpy as np
import torch

from medleaf.mesh.tree import ROOT
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.nn.network import Network
from medleaf.training.tagger.fold_adagrad import FoldAdagrad
from medleaf.training.tagger.recipe import Recipe

_WARM_UP_STEPS = 30
_DECAYING_SHARE = 0.7
_GRADIENT_LIMIT = 20.0
# The embeddings relearn each fold in every epoch, so their learning rate neither begins nor ends near zero.
_LEAST_ADAGRAD_FACTOR = 0.4
# About what an article adds, in errors, to the Adagrad sum of a word, a node's two rows and a descriptor's two.
_ERRORS_PER_ARTICLE = 20, 0.1, 10, 0.2, 0.5


class Optimizers:
    """Adagrad for the large embeddings, and AdamW for the rest."""

    def __init__(self, network: Network, recipe: Recipe, processes: int, earlier: Featuriser | None = None) -> None:
        words = [network.encoder.words.weight]
        nodes = [network.decoder.nodes.weight, network.decoder.outputs.weight]
        headings = [network.scorer.queries.weight, network.scorer.outputs.weight]
        self._layers = [weight for weight in network.parameters() if weight not in {*words, *nodes, *headings}]
        matrices, others = ([weight for weight in self._layers if (weight.dim() > 1) == kind] for kind in (True, False))
        groups = [
            {"params": matrices, "lr": recipe.learning_rate, "weight_decay": 0.1},
            {"params": others, "lr": recipe.learning_rate, "weight_decay": 0.0},
        ]
        # `floor` is Adagrad's, and `weight_decay` AdamW's. One error's gradient shrinks as a step's articles grow.
        scale = (48 / (recipe.batch_size * processes)) ** 2
        embeddings: list[dict[str, Any]] = [
            {"params": words, "lr": recipe.word_learning_rate, "floor": 1e-7 * scale, "weight_decay": 0.0},
            {"params": nodes, "lr": recipe.heading_learning_rate, "floor": 1e-7 * scale, "weight_decay": 0.05},
            {"params": headings, "lr": recipe.heading_learning_rate, "floor": 2e-6 * scale, "weight_decay": 0.05},
        ]
        self._adagrad = FoldAdagrad(embeddings) if recipe.adagrad else None
        if self._adagrad and earlier:
            for weight, errors in zip([*words, *nodes, *headings], _earlier_errors(earlier), strict=True):
                self._adagrad.assume_errors(weight, torch.from_numpy(errors))
        self.all: list[torch.optim.Optimizer] = [self._adagrad] if self._adagrad else []
        self.all.append(
            torch.optim.AdamW(groups if self._adagrad else groups + embeddings, betas=(0.9, 0.99), fused=True)
        )
        self._rates = [group["lr"] for group in self._groups()]

    def start_fold(self, fold: int) -> None:
        if self._adagrad:
            self._adagrad.start_fold(fold)

    def step(self, number: int, total: int) -> None:
        factor = min((number + 1) / _WARM_UP_STEPS, 1, (1 - number / total) / _DECAYING_SHARE)
        for group, rate in zip(self._groups(), self._rates, strict=True):
            group["lr"] = rate * (max(factor, _LEAST_ADAGRAD_FACTOR) if "fold" in group else factor)
        torch.nn.utils.clip_grad_norm_(self._layers, _GRADIENT_LIMIT)
        for optimizer in self.all:
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.all for group in optimizer.param_groups]


def _earlier_errors(featuriser: Featuriser) -> list[Array]:
    """For each row of each large embedding, the Adagrad sum that its training so far would have left.

    A checkpoint does not keep the sums. With them, a row moves little if many articles have already settled it.
    """
    statistics, tree = featuriser.statistics, featuriser.tree
    words = statistics.node_counts[ROOT] / np.arange(1, len(featuriser.annotator.vocabulary) + 1)  # Zipf's law
    nodes, headings = (
        np.bincount(tree.symbol, statistics.node_counts),
        statistics.heading_counts[: len(featuriser.mesh)],
    )
    uses = words, nodes, nodes, headings, headings
    return [errors * articles for errors, articles in zip(_ERRORS_PER_ARTICLE, uses, strict=True)]
