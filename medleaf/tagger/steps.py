"""A node's state, from its parent's, its own vector and what it finds in the text."""

import torch
from torch import Tensor, nn

from medleaf.tagger.config import NetworkConfig
from medleaf.tagger.frontier import Frontier, View
from medleaf.tagger.table import Table

_ATTENTION_WIDTH = 32


class GatedStep(nn.Module):
    """Weighs its inputs dimension by dimension, and so needs no matrix product but the attention's."""

    def __init__(self, config: NetworkConfig, symbol_count: int) -> None:
        super().__init__()
        self.gates = nn.Parameter(torch.tensor([[0.1], [1.0], [1.0], [0.5], [0.0]]).repeat(1, config.walk_width))

    def forward(self, embedded: Tensor, symbol: Tensor, frontier: Frontier, view: View) -> Tensor:
        gates = self.gates.unbind()
        context = frontier.attend(gates[0] * frontier.state + gates[1] * embedded, view)
        return gates[2] * context + gates[3] * frontier.state + gates[4] * embedded


class RecurrentStep(nn.Module):
    """The paper's: a GRU, then attention."""

    def __init__(self, config: NetworkConfig, symbol_count: int) -> None:
        super().__init__()
        width = config.walk_width
        self.gru = nn.GRUCell(width, width)
        self.attention = NodeAttention(width, symbol_count) if config.attention == "node" else None
        self.mix = nn.Linear(2 * width, width)

    def forward(self, embedded: Tensor, symbol: Tensor, frontier: Frontier, view: View) -> Tensor:
        state = self.gru(embedded, frontier.state)
        if self.attention:
            context = self.attention(state, symbol, frontier, view)
        else:
            context = frontier.attend(state + embedded, view)
        mixed: Tensor = context + self.mix(torch.cat((state, context), dim=1))
        return mixed


class NodeAttention(nn.Module):
    """The paper's attention: an MLP over a node's state and each token, whose last layer is the node's own."""

    def __init__(self, width: int, symbol_count: int) -> None:
        super().__init__()
        self.from_state = nn.Linear(width, _ATTENTION_WIDTH)
        self.from_token = nn.Linear(width, _ATTENTION_WIDTH, bias=False)
        self.shared = nn.Parameter(torch.randn(_ATTENTION_WIDTH) * _ATTENTION_WIDTH**-0.5)
        self.own = Table(symbol_count, _ATTENTION_WIDTH)

    def forward(self, state: Tensor, symbol: Tensor, frontier: Frontier, view: View) -> Tensor:
        """[F, walk_width]: each node's context."""
        hidden = self.from_token(view.runs).index_select(0, frontier.owner).add_(self.from_state(state).unsqueeze(1))
        logits = ((self.shared + self.own(symbol)).unsqueeze(1) @ hidden.tanh_().mT).squeeze(1)
        laid_out = frontier.lay_out(logits, len(view.runs))
        return frontier.gather((laid_out + view.padding).softmax(dim=2) @ view.runs)
