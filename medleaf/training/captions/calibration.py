"""Fits the discriminator and calibrates the label head, on held-out reports."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.discriminator import Discriminator
from medleaf.captions.model import CaptionModel
from medleaf.captions.text import Sentence, clip, split_sentences
from medleaf.captions.vocabulary import Vocabulary
from medleaf.training.captions.config import Config
from medleaf.training.captions.corruptions import Corrupter, Text
from medleaf.training.captions.language_model import train_language_model
from medleaf.training.captions.order_model import train_order_model
from medleaf.training.captions.report import Report
from medleaf.training.run_directory import RunDirectory

_MAX_REPORTS = 1000
_STEPS = 600
_WEIGHT_DECAY = 1e-4


def train_sentence_models(
    train: Sequence[Report],
    valid: Sequence[Report],
    vocabulary: Vocabulary,
    config: Config,
    run: RunDirectory,
    device: torch.device,
) -> Discriminator:
    """A discriminator with its language and order models trained and its logistic units still to be fitted.

    Each distinct sentence counts once, so that stock phrases do not make every other wording look unlikely.
    """

    def sentences_of(reports: Sequence[Report]) -> list[Sentence]:
        sentences = dict.fromkeys(sentence for report in reports for sentence in split_sentences(report.text))
        return [clip([sentence], config.shape.max_tokens)[0] for sentence in sentences]

    def rows_of(reports: Sequence[Report]) -> list[list[int]]:
        return [vocabulary.encode([sentence]) for sentence in sentences_of(reports)]

    torch.manual_seed(config.seed)
    discriminator, rows = Discriminator(vocabulary, config.shape).to(device), rows_of(train)
    discriminator.sentence_model = train_language_model(
        "sentence model", discriminator.sentence_model, rows, rows_of(valid), config.sentence_epochs, config, run
    )
    train_order_model(discriminator, sentences_of(train), config, run)
    counts = torch.tensor([index for row in rows for index in row]).bincount(minlength=len(vocabulary)) + 1
    discriminator.unigram.copy_((counts / counts.sum()).log())
    return discriminator


def calibrate_labels(model: CaptionModel, valid: Sequence[Report]) -> None:
    """Temperature scaling of the label head, which is overconfident after training."""
    head = model.arae.label_head
    logits = head(model.encode([split_sentences(report.caption) for report in valid]))
    labels = torch.tensor([model.labels.index(report.label) for report in valid], device=logits.device)
    factor = min((step / 20 for step in range(2, 31)), key=lambda f: F.cross_entropy(logits * f, labels).item())
    for weight in head.parameters():
        weight.mul_(factor)


def fit_discriminator(model: CaptionModel, valid: Sequence[Report], seed: int) -> None:
    """Fit the logistic units. Real texts and fakes have equal total weight, so probabilities assume a prior of 0.5."""
    discriminator, reports = model.discriminator, valid[:_MAX_REPORTS]
    captions = [split_sentences(report.caption) for report in reports]
    sentences = [[one] for one in dict.fromkeys(s for report in reports for s in split_sentences(report.text))]
    # "It is unchanged" is real within a report, but by itself could be about anything.
    sentences = [text for text in sentences if any(word in discriminator.domain for word in text[0])] or sentences
    corrupter = Corrupter(model.vocabulary.tokens, seed)
    real, real_weights = _features(model, [captions, sentences, corrupter.apply(corrupter.telegraphic, sentences)])
    fakes = [corrupter.apply(corrupt, texts) for corrupt in corrupter.fitted_kinds for texts in (captions, sentences)]
    # Shuffled single sentences are the hardest to detect, so they get double weight.
    fake, fake_weights = _features(model, [*fakes, corrupter.apply(corrupter.shuffled, sentences)])

    discriminator.centre.copy_(torch.cat([real, fake]).mean(0))
    discriminator.spread.copy_(torch.cat([real, fake]).std(0).clamp(min=1e-3))

    def loss() -> Tensor:
        rejected = torch.log(-torch.expm1(discriminator(fake).clamp(max=-1e-6)))
        cross_entropy: Tensor = -(discriminator(real) @ real_weights + rejected @ fake_weights) / 2
        return cross_entropy + _WEIGHT_DECAY * discriminator.tests.weight.square().sum()

    torch.manual_seed(seed)
    discriminator.tests.reset_parameters()
    torch.nn.init.constant_(discriminator.tests.bias, 2.0)
    optimizer = torch.optim.Adam(discriminator.tests.requires_grad_().parameters(), lr=0.05)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        # Non-negative weights keep the score monotonic in each feature, also for corruptions that were not fitted.
        discriminator.tests.weight.detach().clamp_(min=0)
    discriminator.eval().requires_grad_(False)


def _features(model: CaptionModel, groups: list[list[Text]]) -> tuple[Tensor, Tensor]:
    """The features of every text, and weights that add up to one and are equal for each group."""
    texts = [text for group in groups for text in group]
    features = model.features(texts, model.encode(texts))
    weights = features.new_tensor([1 / len(group) for group in groups for _ in group])
    return features, weights / weights.sum()
