"""A last pass in which a text's best candidates see each other: headings come in company, and rivals exclude."""

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import Tree
from medleaf.tagger.config import NetworkConfig

_HEADS = 4
_PARENTS = 6


class Panel(nn.Module):
    parents: Tensor

    def __init__(self, config: NetworkConfig, tree: Tree) -> None:
        super().__init__()
        hidden = config.judge_width
        self.register_buffer("parents", torch.from_numpy(tree.descriptor_parents(_PARENTS)), persistent=False)
        self.enter = nn.Linear(config.width + 4, hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(2))
        self.project = nn.Linear(hidden, 3 * hidden)
        self.merge = nn.Linear(hidden, hidden)
        self.decide = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 2))

    def forward(self, descriptor: Tensor, real: Tensor, logit: Tensor, hidden: Tensor, query: Tensor) -> Tensor:
        """[B, finalists, 2]: a correction to each one's log-odds, and the log-odds that it is a main topic."""
        logit = logit.detach()
        probability = logit.sigmoid() * real
        # above[b, i, j]: finalist j is a parent or grandparent of finalist i.
        above = (self.parents[descriptor].unsqueeze(3) == descriptor[:, None, None, :]).any(dim=2)
        broader = (above * probability.unsqueeze(1)).amax(dim=2)
        narrower = (above * probability.unsqueeze(2)).amax(dim=1)
        standing = torch.stack((logit.clamp(-8, 8) / 2, probability * 2, broader * 3, narrower * 3), dim=2)
        hidden = hidden + self.enter(torch.cat((query, standing), dim=2))

        heads = self.project(self.norms[0](hidden)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Likely headings are heard most, and padding not at all.
        voice = torch.where(real, nn.functional.logsigmoid(logit), -1e4)[:, None, None, :]
        heard = nn.functional.scaled_dot_product_attention(heads[0], heads[1], heads[2], attn_mask=voice)
        hidden = hidden + self.merge(heard.transpose(1, 2).flatten(2))
        verdict: Tensor = self.decide(self.norms[1](hidden))
        return verdict
