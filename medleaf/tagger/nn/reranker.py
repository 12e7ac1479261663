"""Self-attention over the top candidates, to model headings that co-occur or exclude each other."""

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import Tree
from medleaf.tagger.nn.config import NetworkConfig

HEADS = 4
_PARENTS = 6


class Reranker(nn.Module):
    parents: Tensor

    def __init__(self, config: NetworkConfig, tree: Tree) -> None:
        super().__init__()
        hidden = config.scorer_width
        self.register_buffer("parents", torch.from_numpy(tree.descriptor_parents(_PARENTS)), persistent=False)
        self.from_inputs = nn.Linear(config.width + 4, hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(2))
        self.project = nn.Linear(hidden, 3 * hidden)
        self.output = nn.Linear(hidden, hidden)
        self.classifier = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 2))

    def forward(
        self, descriptor: Tensor, real: Tensor, logit: Tensor, hidden: Tensor, query: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each top candidate: a correction to its log-odds, the log-odds that it is major, and its state."""
        logit = logit.detach()
        probability = logit.sigmoid() * real
        # above[b, i, j]: candidate j is a parent or grandparent of candidate i.
        above = (self.parents[descriptor].mT.unsqueeze(3) == descriptor[:, None, None, :]).view(torch.uint8).amax(dim=1)
        broader = (above * probability.unsqueeze(1)).amax(dim=2)
        narrower = (above * probability.unsqueeze(2)).amax(dim=1)
        rank_features = torch.stack((logit.clamp(-8, 8) / 2, probability * 2, broader * 3, narrower * 3), dim=2)
        hidden = hidden + self.from_inputs(torch.cat((query, rank_features), dim=2))

        heads = self.project(self.norms[0](hidden)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Bias attention by each candidate's log-probability; mask padding.
        attention_bias = torch.where(real, nn.functional.logsigmoid(logit), -1e4)[:, None, None, :]
        attended = nn.functional.scaled_dot_product_attention(heads[0], heads[1], heads[2], attn_mask=attention_bias)
        hidden = hidden + self.output(attended.transpose(1, 2).flatten(2))
        hidden = self.norms[1](hidden)
        correction, major_logit = self.classifier(hidden).unbind(2)
        return correction, major_logit, hidden
