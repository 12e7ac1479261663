"""Fits the discriminator and calibrates the label head, on held-out reports."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.discriminator import Discriminator
from medleaf.captions.model import CaptionModel
from medleaf.captions.text import Sentence, clauses, clip, split_sentences
from medleaf.captions.vocabulary import UNKNOWN, Vocabulary
from medleaf.training.captions.config import Config
from medleaf.training.captions.corruptions import Corrupter, Text
from medleaf.training.captions.language_model import train_language_model
from medleaf.training.captions.order_model import train_order_model
from medleaf.training.captions.probes import read_probes
from medleaf.training.captions.report import Report
from medleaf.training.run_directory import RunDirectory

_MAX_REPORTS = 1000
_NOTE_REPEATS = 3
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

    torch.manual_seed(config.seed)
    discriminator, corrupter = Discriminator(vocabulary, config.shape).to(device), Corrupter([], config.seed)
    written, notes = sentences_of(train), _notes(vocabulary)[0]
    terse = notes * _NOTE_REPEATS + corrupter.apply(corrupter.telegraphic, [[sentence] for sentence in written[::4]])
    lists = corrupter.listed(terse, len(terse) // 3)
    rows = [vocabulary.encode([each]) for each in written + [each for text in terse + lists for each in text]]
    held_out = [vocabulary.encode([sentence]) for sentence in sentences_of(valid)]
    discriminator.sentence_model = train_language_model(
        "sentence model", discriminator.sentence_model, rows, held_out, config.sentence_epochs, config, run
    )
    # The order model sees no commas, so a list would look like a shuffle.
    phrases = [clause for note in notes for sentence in note for clause in clauses(sentence)]
    train_order_model(discriminator, written + phrases * 2, config, run)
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
    notes = _notes(model.vocabulary)[1]
    terse = [corrupter.apply(corrupter.telegraphic, sentences), notes + corrupter.listed(notes, len(notes) // 2)]
    real, real_weights = _features(model, [(4, captions), (2, sentences), *((1, texts) for texts in terse)])
    fakes = [corrupter.apply(corrupt, texts) for corrupt in corrupter.fitted_kinds for texts in (captions, sentences)]
    # Shuffled single sentences are the hardest to detect, so they get more weight.
    fake, fake_weights = _features(
        model, [*((1, texts) for texts in fakes), (4, corrupter.apply(corrupter.shuffled, sentences))]
    )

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


def _notes(vocabulary: Vocabulary) -> tuple[list[Text], list[Text]]:
    """The terse notes whose words the model mostly knows: those for the two LSTMs, and those for the logistic units."""
    encoded = ((note, vocabulary.encode(note)) for note in read_probes("train/terse"))
    notes = [note for note, ids in encoded if ids.count(UNKNOWN) < len(ids) / 2]
    return [note for i, note in enumerate(notes) if i % 4], notes[::4]


def _features(model: CaptionModel, groups: list[tuple[int, list[Text]]]) -> tuple[Tensor, Tensor]:
    """The features of every text, and weights that add up to one. Each group's texts share its weight."""
    texts = [text for _, group in groups for text in group]
    features = model.features(texts, model.encode(texts))
    weights = features.new_tensor([weight / len(group) for weight, group in groups for _ in group])
    return features, weights / weights.sum()
