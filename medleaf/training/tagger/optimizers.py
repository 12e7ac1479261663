"""How each kind of weight is updated, and how the learning rates change over a run."""

from typing import Any

import torch

from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.network import Network
from medleaf.training.tagger.fold_adagrad import FoldAdagrad
from medleaf.training.tagger.muon import Muon
from medleaf.training.tagger.recipe import Recipe

_WARM_UP_STEPS = 30
_DECAYING_SHARE = 0.7
_GRADIENT_LIMIT = 20.0
_LEAST_MATRIX_SIDE = 16
# Each turn must teach the tables its fold anew, so their rate neither begins nor ends near zero.
_LEAST_ADAGRAD_PACE = 0.4


class Optimizers:
    """Muon for the layers' matrices, Adagrad for the big tables, and AdamW for the rest."""

    def __init__(self, network: Network, recipe: Recipe, processes: int) -> None:
        words = [network.encoder.words.weight]
        nodes = [network.decoder.nodes.weight, network.decoder.outputs.weight]
        headings = [network.scorer.queries.weight, network.scorer.outputs.weight]
        self._layers = [weight for weight in network.parameters() if weight not in {*words, *nodes, *headings}]
        matrices = [
            weight
            for module in network.modules()
            if recipe.muon and not isinstance(module, Embedding)
            for weight in module.parameters(recurse=False)
            if weight.dim() > 1 and min(weight.shape[:2]) >= _LEAST_MATRIX_SIDE
        ]
        others = [weight for weight in self._layers if weight not in set(matrices)]
        groups = [{"params": others, "lr": recipe.learning_rate, "weight_decay": 0.01}]
        # `floor` is Adagrad's, and `weight_decay` AdamW's. One error's gradient shrinks as a step's articles grow.
        scale = (48 / (recipe.batch_size * processes)) ** 2
        tables: list[dict[str, Any]] = [
            {"params": words, "lr": recipe.word_learning_rate, "floor": 1e-7 * scale, "weight_decay": 0.0},
            {"params": nodes, "lr": recipe.heading_learning_rate, "floor": 1e-7 * scale, "weight_decay": 0.05},
            {"params": headings, "lr": recipe.heading_learning_rate, "floor": 2e-6 * scale, "weight_decay": 0.05},
        ]
        self._adagrad = FoldAdagrad(tables) if recipe.adagrad else None
        self.all: list[torch.optim.Optimizer] = [self._adagrad] if self._adagrad else []
        self.all.append(torch.optim.AdamW(groups if self._adagrad else groups + tables, betas=(0.9, 0.99), fused=True))
        if matrices:
            self.all.append(Muon(matrices, lr=recipe.learning_rate, weight_decay=0.15))
        self._rates = [group["lr"] for group in self._groups()]

    def turn_to(self, fold: int) -> None:
        if self._adagrad:
            self._adagrad.turn_to(fold)

    def step(self, number: int, total: int) -> None:
        pace = min((number + 1) / _WARM_UP_STEPS, 1, (1 - number / total) / _DECAYING_SHARE)
        for group, rate in zip(self._groups(), self._rates, strict=True):
            group["lr"] = rate * (max(pace, _LEAST_ADAGRAD_PACE) if "fold" in group else pace)
        torch.nn.utils.clip_grad_norm_(self._layers, _GRADIENT_LIMIT)
        for optimizer in self.all:
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.all for group in optimizer.param_groups]
