"""`Tagger`: articles in, MeSH headings out."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.errors import TooLargeError
from medleaf.mesh.tree import CATEGORIES, TREELESS
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings, load_settings
from medleaf.tagger.evidence import Explainer
from medleaf.tagger.model import Model
from medleaf.tagger.nn.encoder import Encoder
from medleaf.tagger.prediction import Prediction, Step, Tag
from medleaf.tagger.scoring import Scored, score_articles
from medleaf.tagger.selection import allowed_nodes
from medleaf.tagger.tags import TagOptions

DEFAULT_OPTIONS = TagOptions()
# Articles are sorted by length within a window, so memory is bounded however many are passed.
_WINDOW = 2048


class Tagger:
    """One version of the tagger. Threads may share it."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        with checkpoint.loading("tagger") as folder:
            self.model = Model.load(folder)
        self.model.network.to(device)
        if isinstance(encoder := self.model.network.encoder, Encoder):
            encoder.precompute()
        self.version = checkpoint.version
        self.mesh = self.model.featuriser.mesh
        self.threshold = self.model.calibration.threshold
        self._tree = self.model.featuriser.tree
        self._allowed_nodes = lru_cache(64)(partial(allowed_nodes, self.mesh, self._tree))
        self._paths: dict[int, tuple[Step, ...]] = {0: ()}
        self.tag_text("A first text")  # Numba compiles now, and not while a user waits.

    @classmethod
    def load(cls, version: str | None = None, *, settings: Settings | None = None) -> "Tagger":
        """A version by name; by default the current one, which is the starter until another is promoted."""
        settings = settings or load_settings()
        return cls(Registry(settings.home).open("tagger", version), prepare_device(settings))

    def tag_text(self, title: str = "", abstract: str = "", **options: Any) -> list[Tag]:
        """One text's descriptors. The options are those of `TagOptions`."""
        return self.tag([Article(title=title, abstract=abstract)], TagOptions(**options))[0]

    def tag(self, articles: Sequence[Article], options: TagOptions = DEFAULT_OPTIONS) -> list[list[Tag]]:
        """Each article's descriptors alone."""
        return [list(prediction.tags) for prediction in self.predict(articles, options)]

    def predict(
        self, articles: Sequence[Article], options: TagOptions | Sequence[TagOptions] = DEFAULT_OPTIONS
    ) -> list[Prediction]:
        """Each article's whole record. The options are for all of them, or one for each."""
        each = [options] * len(articles) if isinstance(options, TagOptions) else options
        for one in set(each):
            self.check_options(one)
        for article, _ in zip(articles, each, strict=True):
            if (size := len(article.title) + len(article.abstract)) > MAX_TEXT_CHARS:
                raise TooLargeError(f"a title and abstract hold {size:,} characters; the limit is {MAX_TEXT_CHARS:,}")

        results = [Prediction(self.version, problem="no heading was found for its text")] * len(articles)
        for start in range(0, len(articles), _WINDOW):
            window, asked = articles[start : start + _WINDOW], each[start : start + _WINDOW]
            for number, scored in score_articles(self.model, window, [one.explain for one in asked]):
                explainer = Explainer(window[number], scored) if asked[number].explain else None
                if tags := self._tags(scored, asked[number], explainer):
                    results[start + number] = Prediction(self.version, tuple(tags))
        return results

    def check_options(self, options: TagOptions) -> None:
        """Refuse a branch or a heading that this version's MeSH lacks."""
        self._allowed_nodes(options.branches, options.exclude, options.check_tags)

    def _tags(self, scored: Scored, options: TagOptions, explainer: Explainer | None) -> list[Tag]:
        # Three decimals: further ones would show rounding noise, which varies with a batch's shape.
        scores = scored.score.astype(np.float64).round(3)
        passed = (scores >= (self.threshold if options.threshold is None else options.threshold)).nonzero()[0]
        passed = passed[np.lexsort((scored.descriptor[passed], -scores[passed]))]
        allowed = self._allowed_nodes(options.branches, options.exclude, options.check_tags)

        tags = []
        columns = (scored.descriptor, scored.node, scores, scored.major_score >= self.model.calibration.major_threshold)
        for candidate, index, likeliest, score, major in zip(
            passed.tolist(), *(column[passed].tolist() for column in columns), strict=True
        ):
            nodes = [likeliest] if allowed[likeliest] else self._tree.positions(np.array([index]))[0].tolist()
            if node := next((node for node in nodes if allowed[node]), None):
                descriptor = self.mesh.descriptors[index]
                evidence = explainer.evidence(candidate) if explainer else None
                tags.append(Tag(descriptor.ui, descriptor.name, score, major, self._path(node), (), evidence))
                if len(tags) == options.limit:
                    break
        return tags

    def _path(self, node: int) -> tuple[Step, ...]:
        if node not in self._paths:
            number, symbol = self._tree.numbers[node], self._tree.symbol[node]
            shown = None if number.startswith(TREELESS) else number
            if symbol < len(self.mesh):
                step = Step(self.mesh.descriptors[symbol].ui, self.mesh.descriptors[symbol].name, shown)
            else:
                step = Step(None, CATEGORIES.get(number, number), shown)
            self._paths[node] = (*self._path(int(self._tree.parent[node])), step)
        return self._paths[node]
