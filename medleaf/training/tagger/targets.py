"""Each of the network's outputs: its true labels in an indexed article, and the weight of its loss."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from medleaf.article import Article, Heading
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.nn.publication_types import RANDOMIZED_TRIAL


@dataclass(frozen=True)
class PartlyLabelled:
    """The article has its own headings and not the rejected ones. All else is unknown."""

    article: Article
    rejected: tuple[Heading, ...]
    scores: dict[str, float] = field(default_factory=dict)
    """By UI, from the model that is being continued. Training keeps the undecided headings at these scores."""


Record = Article | PartlyLabelled


def article_of(record: Record) -> Article:
    return record if isinstance(record, Article) else record.article


class Labeller:
    """Turns NLM's indexing into label numbers, and passes over what this MeSH lacks.

    None means that the record does not give the field: unknown, not empty.
    """

    def __init__(self, mesh: Thesaurus) -> None:
        self.mesh = mesh

    def descriptors(self, article: Article, *, major: bool = False) -> set[int] | None:
        if major and all(heading.major is None for heading in article.headings):
            return None
        return _known(self.mesh.index.get(one.ui) for one in article.headings if one.major or not major)

    def pairs(self, article: Article, *, major: bool = False) -> set[int] | None:
        pairs = [(heading, qualifier) for heading in article.headings for qualifier in heading.qualifiers]
        if not any(qualifier.major is not None or not major for _, qualifier in pairs):
            return None
        indices = (
            (self.mesh.index.get(heading.ui), self.mesh.find_qualifier(qualifier.ui))
            for heading, qualifier in pairs
            if qualifier.major or not major
        )
        return {d * len(self.mesh.qualifiers) + q for d, q in indices if d is not None and q is not None}

    def publication_types(self, article: Article) -> set[int] | None:
        return _known(map(self.mesh.find_publication_type, article.publication_types)) or None

    def trial(self, article: Article) -> set[int] | None:
        types = self.publication_types(article)
        return types and {index for index in types if self.mesh.publication_types[index].ui == RANDOMIZED_TRIAL}

    def concepts(self, article: Article) -> set[int] | None:
        if article.supplementary is None:
            return None
        return _known(self.mesh.concepts.find(one.ui) for one in article.supplementary)


def _known(indices: Iterable[int | None]) -> set[int]:
    return {index for index in indices if index is not None}


@dataclass(frozen=True)
class Target:
    labels: Callable[[Labeller, Article], set[int] | None]
    loss_weight: float
    threshold: float | None
    """Stands in where the validation articles are too few to choose one. With None, the output is then not given."""
    recall: float | None = None
    """Choose the threshold to keep this share of the true labels, and not for F1."""


TARGETS = {
    DESCRIPTORS: Target(Labeller.descriptors, 0.5, 0.32),
    "major": Target(lambda labeller, article: labeller.descriptors(article, major=True), 0.2, 0.5),
    "qualifiers": Target(Labeller.pairs, 0.5, 0.22),
    "major_qualifiers": Target(lambda labeller, article: labeller.pairs(article, major=True), 0.05, 0.5),
    "publication_types": Target(Labeller.publication_types, 0.6, 0.4),
    "trial_filter": Target(Labeller.trial, 0, None, recall=0.99),
    "supplementary": Target(Labeller.concepts, 0.5, 0.25),
}
"""In the order of `Decoded.outputs`."""
