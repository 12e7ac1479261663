"""`Tagger`: articles in, a `Prediction` for each out."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.errors import TooLargeError
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings, load_settings
from medleaf.tagger.json_writer import JsonWriter
from medleaf.tagger.model import Model
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.pipeline import Pipeline, Result
from medleaf.tagger.postprocessing import Postprocessor
from medleaf.tagger.prediction import Prediction, Tag
from medleaf.tagger.selection import Chosen, Selector
from medleaf.tagger.tags import TagOptions
from medleaf.tagger.thresholds import Scores

DEFAULT_OPTIONS = TagOptions()


class Tagger:
    """One version of the tagger. Threads may share it."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.model = Model.load(checkpoint)
        self.version, self.created = checkpoint.version, checkpoint.manifest.created
        self.model.network.to(device)
        self.pipeline = Pipeline(self.model)
        self.mesh = self.model.featuriser.mesh
        self.threshold = self.model.calibration.thresholds[DESCRIPTORS]
        self._selector = Selector(self.model.featuriser, self.threshold)
        self._postprocessor = Postprocessor(self.version, self.mesh, self.model.featuriser.tree)
        self._json_writer = JsonWriter(self._postprocessor)
        self.predict_json([Article(title="A first text")])  # Numba compiles now, and not while a user waits.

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
        return self._predict(articles, options, self._postprocessor.predictions, lambda untagged: untagged)

    def predict_json(
        self, articles: Sequence[Article], options: TagOptions | Sequence[TagOptions] = DEFAULT_OPTIONS
    ) -> list[bytes]:
        """The `as_json` of each of `predict`'s results, sooner."""
        return self._predict(articles, options, self._json_writer.write, Prediction.as_json)

    def _predict(
        self,
        articles: Sequence[Article],
        options: TagOptions | Sequence[TagOptions],
        from_scores: Callable[[Scores, Chosen], list[Result]],
        from_untagged: Callable[[Prediction], Result],
    ) -> list[Result]:
        each = [options] * len(articles) if isinstance(options, TagOptions) else options
        for one in set(each):
            self.check_options(one)
        for article, _ in zip(articles, each, strict=True):
            if (size := len(article.title) + len(article.abstract)) > MAX_TEXT_CHARS:
                raise TooLargeError(f"a title and abstract hold {size:,} characters; the limit is {MAX_TEXT_CHARS:,}")

        def finish(numbers: list[int], scores: Scores) -> list[Result]:
            return from_scores(scores, self._selector.choose(scores, [each[number] for number in numbers]))

        results = self.pipeline.score(articles, finish, explain={n for n, one in enumerate(each) if one.explain})
        return [
            from_untagged(Prediction(self.version, problem=one)) if isinstance(one, str) else one for one in results
        ]

    def check_options(self, options: TagOptions) -> None:
        """Refuse a branch or a heading that this version's MeSH lacks."""
        self._selector.allowed_nodes(options)
