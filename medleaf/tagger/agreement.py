"""How a prediction is compared with NLM's indexing. Evaluation and the nightly scorecard both count this way."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, get_args

from medleaf.article import Article
from medleaf.tagger.prediction import Prediction

Part = Literal["descriptors", "major", "qualifier_pairs", "publication_types", "supplementary"]
PARTS: tuple[Part, ...] = get_args(Part)
TRIAL = "Randomized Controlled Trial"
SCREENING_TYPES = TRIAL, "Review", "Systematic Review", "Meta-Analysis", "Case Reports"
"""The types that are compared. Journal Article would swamp them, and a text does not show who funded it."""


def compared_labels(article: Article, prediction: Prediction) -> dict[Part, tuple[set[str], set[str]]]:
    """The true and the given labels of each part. A part that the record does not give is unknown, and left out."""
    headings, tags = article.headings, prediction.tags
    parts: dict[Part, tuple[set[str], set[str]]] = {"descriptors": ({h.ui for h in headings}, {t.ui for t in tags})}
    if major := {heading.ui for heading in headings if heading.major}:
        parts["major"] = major, {tag.ui for tag in tags if tag.major}
    if pairs := {f"{heading.ui}/{qualifier.ui}" for heading in headings for qualifier in heading.qualifiers}:
        parts["qualifier_pairs"] = pairs, {f"{tag.ui}/{qualifier.ui}" for tag in tags for qualifier in tag.qualifiers}
    if article.publication_types:
        compared, given = set(SCREENING_TYPES), {one.name for one in prediction.publication_types}
        parts["publication_types"] = compared.intersection(article.publication_types), compared & given
    if article.supplementary is not None:
        parts["supplementary"] = {one.ui for one in article.supplementary}, {one.ui for one in prediction.supplementary}
    return parts


def precision_recall_f1(true: int, given: int, right: int) -> dict[str, float | None]:
    """None where there is nothing to divide by."""
    ratios = {"precision": (right, given), "recall": (right, true), "f1": (2 * right, true + given)}
    return {name: round(part / whole, 4) if whole else None for name, (part, whole) in ratios.items()}


class Agreement:
    """Counts hits heading by heading. A true heading that the model's MeSH lacks is a miss."""

    def __init__(self) -> None:
        self.true: Counter[str] = Counter()
        self.given: Counter[str] = Counter()
        self.right: Counter[str] = Counter()

    def add(self, true: set[str], given: set[str]) -> None:
        self.true.update(true)
        self.given.update(given)
        self.right.update(true & given)

    def headings(self) -> set[str]:
        return self.true.keys() | self.given.keys()

    def micro(self, among: Iterable[str] | None = None) -> dict[str, float]:
        uis = self.headings() if among is None else set(among)
        true, given, right = (sum(counts[ui] for ui in uis) for counts in (self.true, self.given, self.right))
        figures = precision_recall_f1(true, given, right)
        return {name: value or 0.0 for name, value in figures.items()} | {"headings": true}

    def macro_f1(self) -> float:
        """The mean over every heading that was true or given at least once."""
        scores = [2 * self.right[ui] / (self.true[ui] + self.given[ui]) for ui in self.headings()]
        return round(sum(scores) / max(len(scores), 1), 4)
