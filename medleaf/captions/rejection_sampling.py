"""Generates captions to an order, and rejects those that may not be served."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.bloom_filter import BloomFilter
from medleaf.captions.domain import FUNCTION_WORDS
from medleaf.captions.findings import mentions, plainly_asserted, sentence_mentions, sizes
from medleaf.captions.model import CaptionModel
from medleaf.captions.order import Order, ruled_out_by
from medleaf.captions.sampling import Sampler
from medleaf.captions.text import Sentence, garbled, well_formed

_MIN_LABEL_PROBABILITY = 0.9
_FIRST_ROUNDS = (8, 16, 32, 64, 128)
_LARGEST_ROUND = 256
_LOW_YIELD = 0.15
_LEVELS = 5
_NOISE = 0.3
"""On each code, as in training. It makes up for the variety that dropping contradictions costs."""
_NOISE_PER_LEVEL = 0.1
_TEMPERATURE_PER_LEVEL = 0.2
_PATIENCE = 1024
"""Samples in a row that give nothing, after which a stream ends."""
_SERVED_BYTES = 1 << 21
"""Of the filter of captions served. After 100,000 it takes one new caption in 170 for a duplicate."""


class RejectionSampler:
    """Each stream has random numbers of its own and rounds of fixed sizes, so nothing depends on how much is read."""

    def __init__(self, model: CaptionModel) -> None:
        self._model = model
        self._sampler = Sampler(model.arae.decoder, model.arae.shape.max_tokens)

    def captions(
        self, labels: Sequence[int], order: Order, temperature: float, seed: int
    ) -> Iterator[tuple[int, list[Sentence]]]:
        """Different captions, each with one of `labels` drawn by its share of training, until no more can be found."""
        random, served = Random(seed), BloomFilter(b"", bytearray(_SERVED_BYTES))
        additions = {name: self._sentences(name, order, temperature, _rng(seed, name)) for name in order.wanted}
        streams = {k: self._labelled(k, order, additions, served, temperature, _rng(seed, k)) for k in labels}
        shares = self._model.arae.label_shares.tolist()
        while streams:
            (label,) = random.choices(list(streams), [shares[k] for k in streams])
            if sentences := next(streams[label], None):
                yield label, sentences
            else:
                del streams[label]

    def decode(
        self, codes: Tensor, labels: Tensor, temperature: float, rng: torch.Generator, noise: float = 0.0
    ) -> list[list[Sentence]]:
        """Each code's well-formed sentences, or none if one is garbled. The codes first move by `noise`."""
        if noise:
            step = F.normalize(torch.randn(codes.shape, generator=rng), dim=1).to(codes.device)
            codes = F.normalize(codes + step * noise, dim=1)
        rows = self._sampler.sample(self._model.arae.condition(codes, labels), temperature, rng)
        texts = (well_formed(self._model.vocabulary.decode(ids)) for ids in rows)
        return [[] if any(map(garbled, text)) else text for text in texts]

    def _labelled(
        self,
        label: int,
        order: Order,
        additions: dict[str, Iterator[Sentence]],
        served: BloomFilter,
        temperature: float,
        rng: torch.Generator,
    ) -> Iterator[list[Sentence]]:
        """A round that yields little raises the level: more noise on the codes, and a higher temperature."""
        model, level, fruitless = self._model, 0, 0
        ruled_out = ruled_out_by(model.labels[label], model.labels) if model.labels else frozenset()
        for size in _round_sizes():
            labels = torch.full((size,), label, device=model.arae.device)
            heat, noise = max(temperature, level * _TEMPERATURE_PER_LEVEL), _NOISE + level * _NOISE_PER_LEVEL
            texts = []
            for own in self.decode(model.arae.sample_codes(labels, rng), labels, heat, rng, noise):
                text = _completed(own, order, additions)
                if text and mentions(text).asserted.isdisjoint(ruled_out):
                    texts.append(text)
            probabilities = model.label_probabilities(model.encode(texts))
            strict = level < _LEVELS
            fits = probabilities[:, label] >= _MIN_LABEL_PROBABILITY if strict else probabilities.argmax(1) == label
            found = 0
            for text, fit in zip(texts, fits.tolist(), strict=True):
                # The check for copies comes last, on the exact text that is served.
                if (
                    fit
                    and (written := model.vocabulary.write(text)) not in served
                    and written not in model.report_filter
                ):
                    served.add(written)
                    found += 1
                    yield text
            if strict and size == _LARGEST_ROUND and found < _LOW_YIELD * size:
                level += 1
            fruitless = 0 if found or strict else fruitless + size
            if fruitless >= _PATIENCE:
                return

    def _sentences(self, finding: str, order: Order, temperature: float, rng: torch.Generator) -> Iterator[Sentence]:
        """Fluent sentences that plainly assert a finding. None comes twice in a round, which evens out their use."""
        model, fruitless = self._model, 0
        for size in _round_sizes():
            codes = model.sample_finding_codes(finding, 2 * size, rng)
            decoded = self.decode(codes, model.label_probabilities(codes).argmax(1), temperature, rng)
            plain = [
                sentence
                for sentence in dict.fromkeys(sentence for text in decoded for sentence in text)
                if finding in plainly_asserted(sentence)
                and sentence_mentions(sentence).possible.isdisjoint(order.excluded)
                and not _is_blend(sentence)
            ]
            yield from (fluent := model.discriminator.fluent(plain))
            fruitless = 0 if fluent else fruitless + len(codes)
            if fruitless >= _PATIENCE:
                return


def _completed(own: list[Sentence], order: Order, additions: dict[str, Iterator[Sentence]]) -> list[Sentence]:
    """A sampled caption with the wanted findings that it lacks, or nothing if it cannot meet the order."""
    if not own:
        return []
    added: list[Sentence] = []
    usable = order.compose(own, ()) if order.wanted else own
    for name in order.wanted:
        if name in order.missing_from([*usable, *added]) and (sentence := next(additions[name], None)):
            added.append(sentence)
    text = order.compose(own, added)
    return [] if order.missing_from(text) else text


def _is_blend(sentence: Sentence) -> bool:
    """A code between two sentences can give a term twice, or two sizes for one finding."""
    stems = [word[:7].removesuffix("s") for word in sentence if len(word) > 3 and word not in FUNCTION_WORDS]
    return len(set(stems)) < len(stems) or len(sizes(sentence)) > len(sentence_mentions(sentence).asserted)


def _round_sizes() -> Iterator[int]:
    """Small at first, so that one caption comes quickly."""
    return chain(_FIRST_ROUNDS, repeat(_LARGEST_ROUND))


def _rng(seed: int, stream: int | str) -> torch.Generator:
    # torch uses only a seed's low 32 bits, so the rest are mixed in.
    return torch.Generator().manual_seed(Random(f"{seed} {stream}").getrandbits(32))
