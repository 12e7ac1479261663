"""Finds wrong indexing by how far it departs from the current model's scores, which behave as probabilities.

The hold-out cannot do this: its labels are as wrong as the rest, so a model that learns the fault scores better there.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.agreement import compared_labels
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tagger import Tagger
from medleaf.text.tokens import spelt_words, tokenize_all
from medleaf.training.learning.scoring import Scored
from medleaf.training.tagger.cues import phrase_shares

# A share is judged only if it rests on this many tags.
_LEAST_TAGS = 10
# Of the tags that their scores lead one to expect to be right, sound indexing of any field confirms far more.
# Qualifiers and concepts depend more on the field than descriptors do.
_LEAST_CONFIRMED, _LEAST_DESCRIPTORS_CONFIRMED = 0.6, 0.75
_CERTAIN, _LEAST_CERTAIN_CONFIRMED = 0.9, 0.4
# A heading is unexpected where the model all but rules it out. In sound indexing, about a quarter of them are.
_MOST_UNEXPECTED = 0.45
# One heading may not be unexpected on this share of all the articles, nor on nearly all of those where it could be,
# unless those are so few that the model may simply have missed it.
_WIDESPREAD, _NEARLY_ALL, _FEW = 0.25, 0.95, 0.05
# A word sets articles apart if its share among them exceeds its share elsewhere by this much.
_LEAST_CONTRAST = 0.5
# An article none of whose tags is confirmed, though so many were expected to be, has another's indexing.
_MOST_MISSED = 3


@dataclass(frozen=True)
class Screened:
    sound: list[bool]
    fault: str | None = None
    """What is wrong with the block."""


def screen(tagger: Tagger, articles: Sequence[Article]) -> Screened:
    """Judge some hundreds of articles that arrived together, first as a whole and then one by one."""
    scored = Scored.all(tagger, articles)
    if fault := (
        _unconfirmed_part(articles, scored)
        or _dropped_heading(tagger.mesh, articles, scored)
        or next(iter(_added_headings(articles, scored, _follows_a_word).values()), None)
        or _unexpected_headings(articles, scored)
    ):
        return Screened([False] * len(articles), fault)
    counts = (_confirmed(article, one.prediction)["descriptors"] for article, one in zip(articles, scored, strict=True))
    return Screened([right > 0 or expected < _MOST_MISSED for expected, right in counts])


def screen_corrections(tagger: Tagger, articles: Sequence[Article]) -> Screened:
    """Each has the headings that its user says apply. The other signs do not hold, as users correct where it errs."""
    scored = Scored.all(tagger, articles)
    faults = _added_headings(articles, scored, partial(_has_a_subject, tagger))
    sound = [
        faults.keys().isdisjoint(_unexpected([article], [one])) for article, one in zip(articles, scored, strict=True)
    ]
    return Screened(sound, "; ".join(faults.values()) or None)


def _confirmed(article: Article, prediction: Prediction) -> dict[str, tuple[float, int]]:
    """For each part that the record gives: how many of the given labels should be right, and how many are."""
    tags = prediction.tags
    # Check tags are left out, as they are often right by chance.
    scores = {
        "descriptors": {tag.ui: tag.score for tag in tags if not tag.check_tag},
        "major": {tag.ui: tag.score / 2 for tag in tags},  # The flag's own score is about 0.5 or more.
        "qualifier_pairs": {f"{tag.ui}/{one.ui}": one.score for tag in tags for one in tag.qualifiers},
        "publication_types": {one.name: one.score for one in prediction.publication_types},
        "supplementary": {one.ui: one.score for one in prediction.supplementary},
    }
    return {
        part: (sum(scores[part].get(label, 0) for label in given), len(true & given & scores[part].keys()))
        for part, (true, given) in compared_labels(article, prediction).items()
    }


def _unconfirmed_part(articles: Sequence[Article], scored: Sequence[Scored]) -> str | None:
    counts = [_confirmed(article, one.prediction) for article, one in zip(articles, scored, strict=True)]
    for part in dict.fromkeys(part for one in counts for part in one):
        expected, right = map(sum, zip(*(one[part] for one in counts if part in one), strict=True))
        least = _LEAST_DESCRIPTORS_CONFIRMED if part == "descriptors" else _LEAST_CONFIRMED
        # Two standard deviations of room, for a part that has few labels.
        if expected >= _LEAST_TAGS and right + 2 * right**0.5 < least * expected:
            return f"they confirm {right} of the model's {part.replace('_', ' ')}, where {expected:.0f} were expected"
    return None


def _dropped_heading(mesh: Thesaurus, articles: Sequence[Article], scored: Sequence[Scored]) -> str | None:
    certain: Counter[str] = Counter()
    confirmed: Counter[str] = Counter()
    names: dict[str, str] = {}
    for article, one in zip(articles, scored, strict=True):
        true = {heading.ui for heading in article.headings}
        sure = [tag for tag in one.prediction.tags if tag.score >= _CERTAIN]
        names |= {tag.ui: tag.name for tag in sure}
        certain.update(tag.ui for tag in sure)
        confirmed.update(tag.ui for tag in sure if tag.ui in true or _has_narrower(mesh, tag.ui, true))
    for ui, count in certain.most_common():
        if count >= _LEAST_TAGS and confirmed[ui] < _LEAST_CERTAIN_CONFIRMED * count:
            return f"{count} of them are all but certain to need {names[ui]}, and {confirmed[ui]} have it"
    return None


def _added_headings(
    articles: Sequence[Article], scored: Sequence[Scored], follows_text: Callable[[str, Sequence[Article]], bool]
) -> dict[str, str]:
    """By UI, the fault of each heading that was given regardless of the text."""
    names = {heading.ui: heading.name for article in articles for heading in article.headings}
    suggested = Counter(ui for one in scored for ui in one.scores)
    return {
        ui: f"{count} of them have {names[ui]}, though their text does not suggest it"
        for ui, count in _unexpected(articles, scored).most_common()
        if count
        >= max(
            _LEAST_TAGS,
            _FEW * len(articles),
            min(_WIDESPREAD * len(articles), _NEARLY_ALL * (len(articles) - suggested[ui])),
        )
        and not follows_text(ui, articles)
    }


def _unexpected_headings(articles: Sequence[Article], scored: Sequence[Scored]) -> str | None:
    count, total = _unexpected(articles, scored).total(), sum(len(article.headings) for article in articles)
    if count - 2 * count**0.5 > max(_LEAST_TAGS, _MOST_UNEXPECTED * total):
        return f"their text does not suggest {count} of their {total} headings"
    return None


def _unexpected(articles: Sequence[Article], scored: Sequence[Scored]) -> Counter[str]:
    pairs = zip(articles, scored, strict=True)
    return Counter(heading.ui for article, one in pairs for heading in article.headings if heading.ui not in one.scores)


def _has_narrower(mesh: Thesaurus, ui: str, headings: set[str]) -> bool:
    """A model that does not know a field's own heading is sure of the one above it."""
    above = tuple(f"{number}." for number in mesh.descriptors[mesh.index[ui]].tree_numbers)
    known = (mesh.descriptors[mesh.index[other]] for other in headings if other in mesh.index)
    return any(number.startswith(above) for other in known for number in other.tree_numbers)


def _follows_a_word(ui: str, articles: Sequence[Article]) -> bool:
    """Whether some word tells the articles that have a heading from the rest, as with one that the model never saw."""
    sizes: Counter[bool] = Counter()
    words: Counter[tuple[bool, str]] = Counter()
    for article in articles:
        has_it = any(heading.ui == ui for heading in article.headings)
        sizes[has_it] += 1
        words.update((has_it, word) for word in set(spelt_words(f"{article.title} {article.abstract}")))
    return sizes[False] >= _LEAST_TAGS and any(
        count / sizes[True] - words[False, word] / sizes[False] >= _LEAST_CONTRAST
        for (has_it, word), count in words.items()
        if has_it
    )


def _has_a_subject(tagger: Tagger, ui: str, articles: Sequence[Article]) -> bool:
    """Whether some phrase tells those that have a heading from texts at large. Other corrections leave it undecided."""
    texts = [(one.title, one.abstract) for one in articles if any(heading.ui == ui for heading in one.headings)]
    _, phrases, usual = phrase_shares(tokenize_all(texts), tagger.model.featuriser.annotator.vocabulary)
    _, first, counts = np.unique(phrases, return_index=True, return_counts=True)
    return bool((counts / len(texts) - usual[first] >= _LEAST_CONTRAST).any())
