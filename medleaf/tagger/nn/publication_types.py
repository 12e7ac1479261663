"""The publication type head: a sigmoid for each type, from the text and its likely descriptors."""

import torch
from torch import Tensor, nn

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import AttentionPooling
from medleaf.tagger.nn.heads import HeadInputs, Output

RANDOMIZED_TRIAL = "D016449"
# "Research Support, N.I.H., Extramural" and the like: an abstract does not say who paid.
_FUNDING = "V04"


class PublicationTypeHead(nn.Module):
    """A label indexes `mesh.publication_types`. The output `trial_filter` repeats one, for a threshold of its own."""

    offered: Tensor
    is_trial: Tensor

    def __init__(self, config: NetworkConfig, mesh: Thesaurus) -> None:
        super().__init__()
        types, width = mesh.publication_types, config.width
        offered = [not one.tree_numbers[0].startswith(_FUNDING) for one in types]
        self.register_buffer("offered", torch.tensor(offered), persistent=False)
        self.register_buffer("is_trial", torch.tensor([one.ui == RANDOMIZED_TRIAL for one in types]), persistent=False)
        self.from_text = AttentionPooling(width, heads=4, size=width)
        self.from_descriptors = nn.Linear(config.scorer_width, width, bias=False)
        self.classifier = nn.Linear(width, len(types))
        nn.init.constant_(self.classifier.bias, -5)

    def forward(self, inputs: HeadInputs) -> dict[str, Output]:
        logit = self.classifier(
            nn.functional.gelu(self.from_text(inputs.encoded) + self.from_descriptors(inputs.mean_descriptor))
        )
        owner, label = torch.meshgrid([torch.arange(size, device=logit.device) for size in logit.shape], indexing="ij")
        return {
            "publication_types": Output(owner, label, logit, self.offered.expand_as(logit)),
            "trial_filter": Output(owner, label, logit, self.is_trial.expand_as(logit)),
        }
