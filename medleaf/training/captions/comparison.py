"""The paper's comparison: an LSTM language model, an unconditional ARAE and a conditional one."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch

from medleaf.captions.captioner import Captioner
from medleaf.captions.networks import Arae, Decoder
from medleaf.captions.sampling import Sampler
from medleaf.captions.text import split_sentences, well_formed
from medleaf.training.captions.arae import train_arae
from medleaf.training.captions.collapse import distinct_share, raw_samples
from medleaf.training.captions.config import Config
from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.dataset import Examples, caption_ids
from medleaf.training.captions.evaluation import Table
from medleaf.training.captions.language_model import train_language_model
from medleaf.training.captions.report import Split
from medleaf.training.captions.trigram import TrigramModel
from medleaf.training.captions.usefulness import usefulness
from medleaf.training.run_directory import RunDirectory, open_run_directory

log = logging.getLogger(__name__)

SAMPLES = 5000
TEMPERATURES = (0.1, 1.0)

Draw = Callable[[float, torch.Generator], list[list[int]]]


def compare(captioner: Captioner, config: Config, corpus: Corpus, split: Split, home: Path) -> dict[str, Table]:
    """Train the other two systems with the captioner's settings and vocabulary, and score samples of all three."""
    model = captioner.model
    shape, vocabulary, words, device = config.shape, model.vocabulary, len(model.vocabulary), model.arae.device
    train, valid, real = (
        [caption_ids(report.caption, vocabulary, shape.max_tokens) for report in part]
        for part in (corpus.train, corpus.valid, corpus.part(split))
    )
    with open_run_directory(home, ["captions comparison", corpus.fingerprint, asdict(config)]) as run:
        torch.manual_seed(config.seed)
        lstm = Decoder(words, shape.embedding, shape.decoder).to(device)
        lstm = train_language_model("LSTM", lstm, train, valid, config.epochs, config, run)
        systems: dict[str, Draw] = {"LSTM": partial(_from_language_model, lstm, shape.max_tokens)}
        for name, labels in (("ARAE", ()), ("conditional ARAE", corpus.labels)):
            if labels == model.labels:
                arae = model.arae
            else:
                log.info("Training the %s", name)
                examples = Examples.of(corpus.train, labels, vocabulary, shape.max_tokens)
                arae = train_arae(examples, words, config, RunDirectory(run.folder / name), device)
            systems[name] = partial(_from_arae, arae)
        systems["this model, as served"] = partial(_as_served, captioner, config.seed)
        tables = {"The paper's comparison": _score(systems, train, real, words, config.seed)}
        if captioner.findings and any(report.mesh for report in corpus.train):
            rows = systems["LSTM"](1.0, torch.Generator().manual_seed(config.seed))
            baseline = [vocabulary.write(well_formed(vocabulary.decode(row))) for row in rows]
            tables["A finding classifier, by what it learnt from"] = usefulness(captioner, baseline, corpus, split)
        return tables


def _score(systems: dict[str, Draw], train: list[list[int]], real: list[list[int]], words: int, seed: int) -> Table:
    known, scorer = set(map(tuple, train)), TrigramModel(train, words)
    unseen = [row for row in real if tuple(row) not in known]

    def line(system: str, temperature: float | None, scored: list[list[int]], fitted: TrigramModel) -> dict[str, Any]:
        return {
            "system": system,
            "temperature": temperature,
            "forward perplexity": round(scorer.perplexity(scored), 2),
            "reverse perplexity": round(fitted.perplexity(real), 2),
            "reverse, unseen only": round(fitted.perplexity(unseen), 2) if unseen else None,
            "distinct": round(distinct_share(scored), 3),
            "copied": round(sum(tuple(row) in known for row in scored) / len(scored), 3),
        }

    lines = [line("real text", None, real, scorer)]
    for temperature in TEMPERATURES:
        for name, draw in systems.items():
            samples = draw(temperature, torch.Generator().manual_seed(seed))
            lines.append(line(name, temperature, samples, TrigramModel(samples, words)))
    return lines


def _from_language_model(lstm: Decoder, max_tokens: int, temperature: float, rng: torch.Generator) -> list[list[int]]:
    return Sampler(lstm, max_tokens).sample(lstm.bias.new_empty(SAMPLES, 0), temperature, rng)


def _from_arae(arae: Arae, temperature: float, rng: torch.Generator) -> list[list[int]]:
    return raw_samples(arae, arae.sample_labels(SAMPLES, rng), temperature, rng)


def _as_served(captioner: Captioner, seed: int, temperature: float, _: torch.Generator) -> list[list[int]]:
    captions = captioner.stream(n=SAMPLES, temperature=temperature, seed=seed).captions
    return [captioner.model.vocabulary.encode(split_sentences(caption.text)) for caption in captions]
