"""From a corpus to a published version."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path

import torch

from medleaf.captions.bloom_filter import KEY_BYTES, BloomFilter
from medleaf.captions.model import CaptionModel
from medleaf.captions.text import UNK, Sentence, clip, letters, split_sentences, well_formed
from medleaf.captions.vocabulary import Vocabulary
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.training.captions.arae import train_arae
from medleaf.training.captions.calibration import calibrate_labels, fit_discriminator, train_sentence_models
from medleaf.training.captions.collapse import measure_collapse, require_no_collapse, require_servable
from medleaf.training.captions.config import Config
from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.dataset import Examples, build_vocabulary
from medleaf.training.captions.findings import fit_findings
from medleaf.training.run_directory import open_run_directory

log = logging.getLogger(__name__)

_MIN_PREFIX_TOKENS = 30
"""A report's prefix of this length counts as a copy. Shorter ones are mostly stock phrases."""


def train_captions(corpus: Corpus, config: Config, home: Path, device: torch.device) -> Checkpoint:
    """Train, or resume a stopped run of the same corpus and settings. Publish the result unless it has collapsed."""
    corpus.require_trainable(by_label=config.conditional)
    labels = corpus.labels if config.conditional else ()
    vocabulary = build_vocabulary(corpus.train, config.min_reports)
    train, valid = (
        Examples.of(part, labels, vocabulary, config.shape.max_tokens) for part in (corpus.train, corpus.valid)
    )
    log.info("%d training and %d validation reports, %d words", len(corpus.train), len(corpus.valid), len(vocabulary))
    if corpus.empty:
        log.info("%d records have no text, and are left out", corpus.empty)

    with open_run_directory(home, ["captions", corpus.fingerprint, asdict(config)]) as run:
        arae = train_arae(train, len(vocabulary), config, run, device)
        metrics = measure_collapse(arae, valid, config.seed)
        require_no_collapse(metrics)
        discriminator = train_sentence_models(corpus.train, corpus.valid, vocabulary, config, run, device)
        report_filter = build_report_filter(corpus, vocabulary, config)
        model = CaptionModel(vocabulary, labels, arae, discriminator, report_filter, {})
        model.findings.update(fit_findings(model, corpus.train))
        if labels:
            calibrate_labels(model, corpus.valid)
        fit_discriminator(model, corpus.valid, config.seed)
        require_servable(model, config.seed)
        return Registry(home).publish(
            "captions",
            model.save,
            seed=config.seed,
            settings=asdict(config),
            data=corpus.summary(),
            scores={"valid": {name: round(value, 4) for name, value in asdict(metrics).items()}},
        )


def build_report_filter(corpus: Corpus, vocabulary: Vocabulary, config: Config) -> BloomFilter:
    """A filter of every report in the file: held-out ones are private too."""
    texts = {text for report in corpus.reports for text in (report.caption, report.impression, report.text)}
    key = hashlib.sha256(f"seen {corpus.fingerprint} {config.seed}".encode()).digest()[:KEY_BYTES]
    return BloomFilter.of((one for text in texts for one in _variants(text, vocabulary, config.shape.max_tokens)), key)


def _variants(text: str, vocabulary: Vocabulary, max_tokens: int) -> Iterator[str]:
    """A text, and each variant that truncation, removal of unknown tokens and cleaning can make of it."""
    yield text
    yield letters(text).replace("xxxx", "")
    whole = vocabulary.decode(vocabulary.encode(split_sentences(text)))
    for sentences in (whole, clip(whole, max_tokens)):
        for variant in (sentences, well_formed(sentences)):
            yield _without_unknowns(variant)
            for end, tokens in enumerate(accumulate(len(sentence) + 1 for sentence in variant), start=1):
                if _MIN_PREFIX_TOKENS <= tokens <= max_tokens:
                    yield _without_unknowns(variant[:end])


def _without_unknowns(sentences: list[Sentence]) -> str:
    return " ".join(token for sentence in sentences for token in sentence if token != UNK)
