"""Decoder cells: a node's state, from its parent's state, its own embedding and attention over the text."""

import torch
from torch import Tensor, nn

from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.frontier import Frontier, Memory

_ATTENTION_WIDTH = 32


class GatedCell(nn.Module):
    """Weighs its inputs dimension by dimension, and so needs no matrix product but the attention's."""

    def __init__(self, config: NetworkConfig, symbol_count: int) -> None:
        super().__init__()
        self.gates = nn.Parameter(torch.tensor([[0.1], [1.0], [1.0], [0.5], [0.0]]).repeat(1, config.decoder_width))

    def forward(self, embedded: Tensor, symbol: Tensor, frontier: Frontier, memory: Memory) -> Tensor:
        gates = self.gates.unbind()
        context = frontier.attend(gates[0] * frontier.state + gates[1] * embedded, memory)
        return gates[2] * context + gates[3] * frontier.state + gates[4] * embedded


class GruCell(nn.Module):
    """The paper's: a GRU, then attention."""

    def __init__(self, config: NetworkConfig, symbol_count: int) -> None:
        super().__init__()
        width = config.decoder_width
        self.gru = nn.GRUCell(width, width)
        self.attention = NodeAttention(width, symbol_count) if config.attention == "node" else None
        self.mix = nn.Linear(2 * width, width)

    def forward(self, embedded: Tensor, symbol: Tensor, frontier: Frontier, memory: Memory) -> Tensor:
        state = self.gru(embedded, frontier.state)
        if self.attention:
            context = self.attention(state, symbol, frontier, memory)
        else:
            context = frontier.attend(state + embedded, memory)
        mixed: Tensor = context + self.mix(torch.cat((state, context), dim=1))
        return mixed


class NodeAttention(nn.Module):
    """The paper's attention: an MLP over a node's state and each token, whose last layer is the node's own."""

    def __init__(self, width: int, symbol_count: int) -> None:
        super().__init__()
        self.from_state = nn.Linear(width, _ATTENTION_WIDTH)
        self.from_token = nn.Linear(width, _ATTENTION_WIDTH, bias=False)
        self.shared = nn.Parameter(torch.randn(_ATTENTION_WIDTH) * _ATTENTION_WIDTH**-0.5)
        self.own = Embedding(symbol_count, _ATTENTION_WIDTH)

    def forward(self, state: Tensor, symbol: Tensor, frontier: Frontier, memory: Memory) -> Tensor:
        """[F, decoder_width]: each node's context."""
        hidden = (
            self.from_token(memory.states).index_select(0, frontier.owner).add_(self.from_state(state).unsqueeze(1))
        )
        logits = ((self.shared + self.own(symbol)).unsqueeze(1) @ hidden.tanh_().mT).squeeze(1)
        laid_out = frontier.lay_out(logits, len(memory.states))
        return frontier.gather((laid_out + memory.padding).softmax(dim=2) @ memory.states)
