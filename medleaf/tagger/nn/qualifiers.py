"""The qualifier head: for each top descriptor, which of the subheadings that MeSH allows for it apply."""

import torch
from torch import Tensor, nn

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import AttentionPooling
from medleaf.tagger.nn.heads import DESCRIPTORS, HeadInputs, Output


class QualifierHead(nn.Module):
    """A label is `descriptor * len(mesh.qualifiers) + qualifier`."""

    allowed: Tensor

    def __init__(self, config: NetworkConfig, mesh: Thesaurus) -> None:
        super().__init__()
        width, count = config.width, len(mesh.qualifiers)
        lists = {uis: row for row, uis in enumerate({descriptor.qualifiers for descriptor in mesh.descriptors})}
        allowed = torch.tensor([[qualifier.ui in uis for qualifier in mesh.qualifiers] for uis in lists])
        rows = [lists[descriptor.qualifiers] for descriptor in mesh.descriptors]
        self.register_buffer("allowed", allowed[rows], persistent=False)
        self.from_text = AttentionPooling(width, heads=6, size=2 * width)
        self.text_logits = nn.Linear(width, count)
        self.from_descriptor = nn.Linear(config.scorer_width + 2 * width + count + 1, width)
        self.classifier = nn.Linear(width, 2 * count)
        self.from_others = nn.Linear(count + config.scorer_width, width, bias=False)
        self.from_first_pass = nn.Linear(count, width, bias=False)
        self.correction = nn.Linear(width, count)
        self.prior_weights = nn.Parameter(torch.tensor([0.7, 0.0]))

    def forward(self, inputs: HeadInputs) -> dict[str, Output]:
        counts = inputs.batch.qualifier_counts[inputs.descriptor].float()
        pairs, total = counts[..., :-1], counts[..., -1:]
        allowed = self.allowed[inputs.descriptor] & inputs.real.unsqueeze(2)  # [B, R, qualifier]
        prior = (pairs + 0.1) / (total + 2) * allowed
        confidence = total.log1p() / 4

        text, shared = self.from_text(inputs.encoded).unsqueeze(1).chunk(2, dim=2)
        features = (inputs.hidden, inputs.context, inputs.query.detach(), prior * 3, confidence)
        hidden = (self.from_descriptor(torch.cat(features, dim=2)) + text).relu()
        logit, major_logit = self.classifier(hidden).chunk(2, dim=2)
        prior_weight = self.prior_weights[0] + self.prior_weights[1] * confidence
        logit = logit + self.text_logits(nn.functional.gelu(shared)) + prior_weight * prior.logit(eps=1e-4)
        # A second pass, as qualifiers go together: a disease's /drug therapy with a drug's /therapeutic use.
        likely = logit.sigmoid() * allowed
        others = inputs.probability.unsqueeze(1) @ torch.cat((likely, inputs.hidden / 10), dim=2)
        logit = logit + self.correction((hidden + self.from_first_pass(likely * 3) + self.from_others(others)).relu())

        device, count = logit.device, logit.shape[2]
        owner = torch.arange(len(logit), device=device).view(-1, 1, 1).expand_as(logit)
        label = inputs.descriptor.unsqueeze(2) * count + torch.arange(count, device=device)
        descriptor = DESCRIPTORS, inputs.cell.unsqueeze(2).expand_as(logit)
        pair = "qualifiers", torch.arange(logit.numel(), device=device).view_as(logit)
        return {
            "qualifiers": Output(owner, label, logit, allowed, given=descriptor, joint=True),
            "major_qualifiers": Output(owner, label, major_logit, allowed, given=pair),
        }
