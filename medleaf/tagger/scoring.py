"""Runs the network over texts, in batches of similar length, and gives each text its scored candidates."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from medleaf.article import Article
from medleaf.runtime.arrays import Array, expand_ranges
from medleaf.runtime.threads import map_batches, parallel_batches
from medleaf.tagger.batching import MOST_COST, even_batches
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.features.mentions import Mentions
from medleaf.tagger.features.vocabulary import UNKNOWN
from medleaf.tagger.model import Model
from medleaf.text.language import is_english
from medleaf.text.tokens import Texts, tokenize_all

# Unless some heading that the words themselves suggest is this likely, the rest are guesses from base rates.
# A model that was trained without mentions is not held to this.
_LEAST_GROUNDED_SCORE = 0.1
# One batch at a time holds a GPU's memory, while the other threads read theirs.
_GPU = threading.Lock()


@dataclass(frozen=True)
class Scored:
    """One text's candidates, in no order."""

    descriptor: Array
    score: Array
    major_score: Array
    node: Array
    attention: Array | None
    """[candidate, token], where it was asked for."""
    mentions: Array | None
    """[mention, 3]: descriptor, first token and last token, where they were asked for."""


def score_articles(model: Model, articles: Sequence[Article], explain: Sequence[bool]) -> Iterator[tuple[int, Scored]]:
    """Each article's number and its scores, longest first. One that holds nothing to index is left out."""
    device = model.network.decoder.symbol.device

    # Not recursive: a closure that calls itself is a cycle, which would keep a replaced model alive.
    def score(batch: list[int]) -> list[tuple[int, Scored]]:
        tokenized = tokenize_all((articles[n].title, articles[n].abstract) for n in batch).split()
        texts = {n: tokens for n, tokens in zip(batch, tokenized, strict=True) if len(tokens)}
        waiting, done = [list(texts)] if texts else [], []
        while waiting:
            numbers = waiting.pop()
            try:
                joined = Texts.join([texts[n] for n in numbers])
                scored = _score_batch(model, joined, [explain[n] for n in numbers], device)
            except torch.OutOfMemoryError:
                if len(numbers) == 1:
                    raise
                waiting += numbers[1::2], numbers[::2]
            else:
                done += [(numbers[place], one) for place, one in scored.items()]
        return done

    lengths = [len(article.title) + len(article.abstract) for article in articles]
    for scored in map_batches(score, even_batches(lengths, MOST_COST[device.type], parallel_batches())):
        yield from scored


@torch.inference_mode()
def _score_batch(model: Model, texts: Texts, explain: list[bool], device: torch.device) -> dict[int, Scored]:
    batch, mentions = model.featuriser.read(texts)
    literal = mentions.exact & ~mentions.gapped
    known = batch.words.numpy()[texts.owner, texts.place] != UNKNOWN
    known[expand_ranges(mentions.start[literal], (mentions.stop - mentions.start)[literal])[0]] = True
    english = is_english(texts, known, mentions.start[literal])
    with _GPU if device.type == "cuda" else nullcontext():
        scored = _decode(model, batch.to(device), texts, mentions, explain)
    return {text: one for text, one in scored.items() if english[text]}


def _decode(model: Model, batch: Batch, texts: Texts, mentions: Mentions, explain: list[bool]) -> dict[int, Scored]:
    decoded = model.network(batch)
    candidates = decoded.candidates
    scores = (decoded.logit * model.calibration.scale + model.calibration.shift).sigmoid() * candidates.real
    suggested = (batch.lexical_rows.gather(1, candidates.descriptor) > 0) | (len(model.featuriser.terms) == 0)
    grounded = (scores * suggested).amax(dim=1) >= _LEAST_GROUNDED_SCORE

    counts = candidates.real.sum(dim=1).tolist()
    columns = [
        tensor.cpu().numpy()
        for tensor in (candidates.descriptor, scores, decoded.major_logit.sigmoid(), candidates.node)
    ]

    scored = {}
    for text in np.flatnonzero(grounded.cpu().numpy()).tolist():
        real = text, slice(counts[text])
        attention = spans = None
        if explain[text]:
            states = decoded.encoded.states[text, : texts.lengths[text]]
            attention = (decoded.query[real] @ states.T * states.shape[1] ** -0.5).softmax(dim=1).cpu().numpy()
            spans = np.column_stack((mentions.descriptor, texts.place[mentions.start], texts.place[mentions.stop - 1]))
            spans = spans[texts.owner[mentions.start] == text]
        descriptor, score, major_score, node = (column[real] for column in columns)
        scored[text] = Scored(descriptor, score, major_score, node, attention, spans)
    return scored
