"""Ex-post density estimation: a Gaussian over the codes of the sentences that assert each finding."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from medleaf.captions.findings import FINDINGS, plainly_asserted
from medleaf.captions.model import CaptionModel
from medleaf.captions.text import split_sentences
from medleaf.training.captions.dataset import short_sentences
from medleaf.training.captions.report import Report

_MIN_SENTENCES = 10
"""A finding is offered if the reports assert it in this many different sentences. Fewer give too little variety."""


def fit_findings(model: CaptionModel, reports: Sequence[Report]) -> dict[str, Tensor]:
    sentences = short_sentences(reports, model.vocabulary)
    written = {sentence for report in reports for sentence in split_sentences(report.text)}
    support = Counter(name for sentence in sentences if sentence in written for name in plainly_asserted(sentence))
    gaussians = {}
    for name in FINDINGS:
        if support[name] >= _MIN_SENTENCES:
            codes = model.encode([[sentence] for sentence in sentences if name in plainly_asserted(sentence)]).cpu()
            variances, axes = torch.linalg.eigh(codes.T.cov())
            root = (axes * variances.clamp(min=0).sqrt()).T
            gaussians[name] = torch.cat([codes.mean(0, keepdim=True), root]).to(model.arae.device)
    return gaussians
