"""Takes articles through every stage once: clean, tokenise, annotate, featurise, run the network, apply thresholds."""

import threading
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from medleaf.article import Article
from medleaf.runtime.arrays import Array
from medleaf.runtime.threads import map_batches, parallel_batches
from medleaf.tagger.batching import PADDED_COST, even_batches, padded_batches
from medleaf.tagger.compiled.network import CompiledNetwork, can_compile
from medleaf.tagger.evidence import Explainer
from medleaf.tagger.features.annotation import Annotated
from medleaf.tagger.features.lexical import LexicalFeatures
from medleaf.tagger.features.rules import Rules
from medleaf.tagger.inference import Inferred, TorchNetwork
from medleaf.tagger.model import Calibration, Model
from medleaf.tagger.thresholds import Scores, apply_thresholds
from medleaf.text.language import is_english
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import METADATA, Texts, tokenize_all

Result = TypeVar("Result")

NO_TEXT = "it has no words to index"
NOT_ENGLISH = "its text does not read as English"
NO_SUBJECT = "its words suggest no heading"
# Unless some heading with a lexical feature is this likely, the rest are guesses from base rates.
_LEAST_GROUNDED_SCORE = 0.1


class _Part(NamedTuple):
    """What the compiled stages give for some of a batch's articles."""

    numbers: list[int]
    annotated: Annotated
    in_fixed_phrases: Array
    lexical: LexicalFeatures
    inferred: Inferred


class Pipeline:
    """A model, ready to score on the device that its network is on. Its weights must not change afterwards."""

    def __init__(self, model: Model) -> None:
        self.model, self._device = model, model.network.decoder.symbol.device.type
        compiles = self._device == "cpu" and can_compile(model.network.config)
        self.network = (CompiledNetwork if compiles else TorchNetwork)(model.network, model.featuriser)
        self._rules = Rules(model.featuriser) if model.network.config.context_rules else None

    def score(
        self,
        articles: Sequence[Article],
        finish: Callable[[list[int], Scores], Sequence[Result]],
        calibration: Calibration | None = None,
        explain: Container[int] = (),
    ) -> list[Result | str]:
        """Each article's result, or why it has none. `finish` makes them from some articles' numbers and scores."""
        # Threads take turns at the stages that are mostly Python. Left to the GIL, they would wake each other at each
        # of NumPy's many short releases of it, and two would be a tenth slower.
        in_python = threading.Lock()
        results: list[Result | str] = [NO_TEXT] * len(articles)

        def score(batch: list[int]) -> None:
            with in_python:
                texts = self._tokenise([articles[number] for number in batch])
            parts = list(self._infer(texts, batch, articles, explain))
            with in_python:
                for part in parts:
                    scores = self._apply_thresholds(part, calibration)
                    made = zip(part.numbers, self._problems(part, scores), finish(part.numbers, scores), strict=True)
                    for number, problem, result in made:
                        results[number] = problem or result

        lengths = [len(article.title) + len(article.abstract) for article in articles]
        if isinstance(self.network, CompiledNetwork):
            batches = even_batches(lengths, threads := parallel_batches())
        else:  # On a CPU, torch spreads each operation over the cores itself.
            threads = 1 if self._device == "cpu" else parallel_batches()
            batches = padded_batches(lengths, PADDED_COST[self._device], threads)
        list(map_batches(score, batches, threads))
        return results

    def _tokenise(self, articles: list[Article]) -> Texts:
        rank, fields = self.model.featuriser.annotator.vocabulary.rank, 4 if self.model.network.config.metadata else 2
        return tokenize_all(fields_to_read(article, rank)[:fields] for article in articles)

    def _infer(
        self, texts: Texts, batch: list[int], articles: Sequence[Article], explain: Container[int]
    ) -> Iterator[_Part]:
        """The texts that have words, in one part, or in more if a GPU runs out of memory."""
        featuriser, filled = self.model.featuriser, np.flatnonzero(texts.lengths)
        # A text's metadata comes last, so its first token tells whether it has any other.
        waiting = [filled[texts.tokens["flags"][texts.bounds[filled]] & METADATA == 0].tolist()]
        while waiting and (chosen := waiting.pop()):
            numbers, annotated = [batch[text] for text in chosen], featuriser.annotator.annotate(texts.select(chosen))
            features, in_fixed_phrases = featuriser.features(annotated, [articles[number].year for number in numbers])
            explained = [text for text, number in enumerate(numbers) if number in explain]
            try:
                yield _Part(numbers, annotated, in_fixed_phrases, features.lexical, self.network(features, explained))
            except torch.OutOfMemoryError:
                if len(chosen) == 1:
                    raise
                waiting += chosen[1::2], chosen[::2]

    def _apply_thresholds(self, part: _Part, calibration: Calibration | None) -> Scores:
        numbers, annotated, in_fixed_phrases, lexical, inferred = part
        ruled = self._rules.apply(annotated, in_fixed_phrases, lexical) if self._rules else None
        if not self.model.featuriser.annotator.term_count:  # Trained without mentions, so any heading may count.
            inferred = replace(inferred, suggested=np.ones_like(inferred.suggested))
        scores = apply_thresholds(inferred, ruled, calibration or self.model.calibration, len(numbers))
        return replace(scores, explainers={n: Explainer(annotated, n, *one) for n, one in inferred.explained.items()})

    def _problems(self, part: _Part, scores: Scores) -> list[str | None]:
        foreign = (~self._is_english(part.annotated)).tolist()
        unsupported = (scores.best_suggested < _LEAST_GROUNDED_SCORE).tolist()
        return [
            NOT_ENGLISH if one else NO_SUBJECT if other else None
            for one, other in zip(foreign, unsupported, strict=True)
        ]

    def _is_english(self, annotated: Annotated) -> Array:
        texts, mentions = annotated.texts, annotated.mentions
        # Concepts' symbols are so many that random letters spell some.
        is_term = (mentions.label < len(self.model.featuriser.mesh)) | (texts.tokens["length"][mentions.start] > 4)
        terms = np.flatnonzero(mentions.literal & is_term)
        return is_english(texts, annotated.known, mentions.start[terms], mentions.stop[terms])
