"""The qualifier head: for each top descriptor, which of the subheadings that MeSH allows for it apply."""

import torch
from torch import Tensor, nn

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import AttentionPooling
from medleaf.tagger.nn.heads import DESCRIPTORS, HeadInputs, Output

LEAST_PROBABILITY = 0.15


class QualifierHead(nn.Module):
    """A label is `descriptor * len(mesh.qualifiers) + qualifier`."""

    allowed: Tensor
    allows_any: Tensor

    def __init__(self, config: NetworkConfig, mesh: Thesaurus) -> None:
        super().__init__()
        width, count = config.width, len(mesh.qualifiers)
        lists = {uis: row for row, uis in enumerate({descriptor.qualifiers for descriptor in mesh.descriptors})}
        allowed = torch.tensor([[qualifier.ui in uis for qualifier in mesh.qualifiers] for uis in lists])
        rows = [lists[descriptor.qualifiers] for descriptor in mesh.descriptors]
        self.register_buffer("allowed", allowed[rows], persistent=False)
        self.register_buffer("allows_any", self.allowed.any(dim=1), persistent=False)
        self.from_text = AttentionPooling(width, heads=6, size=2 * width)
        self.text_logits = nn.Linear(width, count)
        self.from_descriptor = nn.Linear(config.scorer_width + 2 * width + count + 1, width)
        self.classifier = nn.Linear(width, 2 * count)
        self.from_others = nn.Linear(count + config.scorer_width, width, bias=False)
        self.from_first_pass = nn.Linear(count, width, bias=False)
        self.correction = nn.Linear(width, count)
        self.prior_weights = nn.Parameter(torch.tensor([0.7, 0.0]))

    def forward(self, inputs: HeadInputs) -> dict[str, Output]:
        # The rest works on N rows: the descriptors that can have a qualifier and are likely enough to be given one.
        wanted = inputs.real if self.training else inputs.probability >= LEAST_PROBABILITY
        rows = (wanted & self.allows_any[inputs.descriptor]).flatten().nonzero().squeeze(1)
        owner = rows // wanted.shape[1]
        descriptor, cell, probability, state, context, query = (
            part.flatten(0, 1).index_select(0, rows)
            for part in (
                inputs.descriptor,
                inputs.cell,
                inputs.probability,
                inputs.hidden,
                inputs.context,
                inputs.query,
            )
        )
        counts = inputs.batch.qualifier_counts.index_select(0, descriptor).float()
        allowed, total = self.allowed.index_select(0, descriptor), counts[:, -1:]
        prior, confidence = (counts[:, :-1] + 0.1) / (total + 2) * allowed, total.log1p() / 4  # [N, qualifier], [N, 1]

        text, shared = self.from_text(inputs.encoded).chunk(2, dim=1)
        features = torch.cat((state, context, query.detach(), prior * 3, confidence), dim=1)
        hidden = (self.from_descriptor(features) + text.index_select(0, owner)).relu()
        logit, major_logit = self.classifier(hidden).chunk(2, dim=1)
        logit = logit + self.text_logits(nn.functional.gelu(shared)).index_select(0, owner)
        logit = logit + (self.prior_weights[0] + self.prior_weights[1] * confidence) * prior.logit(eps=1e-4)

        # A second pass, as qualifiers go together: a disease's /drug therapy with a drug's /therapeutic use.
        likely, count = logit.sigmoid() * allowed, logit.shape[1]
        in_text = likely.new_zeros(len(text), count).index_add(0, owner, likely * probability.unsqueeze(1))
        others = self.from_others(torch.cat((in_text, inputs.mean_descriptor), dim=1)).index_select(0, owner)
        logit = logit + self.correction((hidden + self.from_first_pass(likely * 3) + others).relu())

        owner, cell = (column.unsqueeze(1).expand_as(logit) for column in (owner, cell))
        label = descriptor.unsqueeze(1) * count + torch.arange(count, device=rows.device)
        pair = torch.arange(logit.numel(), device=rows.device).view_as(logit)
        return {
            "qualifiers": Output(owner, label, logit, allowed, given=(DESCRIPTORS, cell), joint=True),
            "major_qualifiers": Output(owner, label, major_logit, allowed, given=("qualifiers", pair)),
        }
