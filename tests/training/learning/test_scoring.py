from dataclasses import dataclass, replace

import numpy as np
import pytest

from medleaf.article import Article, Concept, Heading
from medleaf.tagger.prediction import Prediction, SuggestedConcept, Tag
from medleaf.training.learning.scoring import Figure, compare
from medleaf.training.tagger.targets import PartlyLabelled

ARTICLES = [Article(id=str(n), headings=(Heading("A"), Heading("B")), supplementary=(Concept("C"),)) for n in range(60)]


@dataclass
class Fixed:
    """Gives each article the headings that a function of its number spells, each with a score of 0.9."""

    headings: object
    concept: str = "C"
    threshold = 0.5

    def predict(self, articles, _):
        bare = Prediction("", supplementary=(SuggestedConcept(self.concept, "", 0.9),))
        tags = ((Tag(ui, ui, 0.9, False, ()) for ui in self.headings(int(one.id))) for one in articles)
        return [replace(bare, tags=tuple(some)) for some in tags]


@pytest.mark.parametrize(
    ("new", "objection"),
    [
        (Fixed(lambda n: "AB" if n % 2 else "A"), None),
        (Fixed(lambda n: "A"), "it scores no higher"),
        (Fixed(lambda n: "AB" if n < 2 else "A"), "its gain on 30 held-out records could be chance"),
        (Fixed(lambda n: "AB", concept="D"), "it is worse on supplementary"),
        (Fixed(lambda n: "AB" if n < 30 else "AX"), "it is worse on descriptors of earlier articles"),
    ],
)
def test_only_a_clear_gain_with_no_clear_loss_is_better(new, objection):
    assert compare(Fixed(lambda n: "A"), new, ARTICLES[:30], ARTICLES[30:]).objection == objection


@pytest.mark.parametrize(("given", "f1", "is_better"), [("AB", 1, True), ("ABUVWXY", 1, False), ("ABR", 0.6667, True)])
def test_an_undecided_heading_is_neither_right_nor_free(given, f1, is_better):
    corrections = [PartlyLabelled(one, (Heading("R"),)) for one in ARTICLES]
    comparison = compare(Fixed(lambda n: "AR"), Fixed(lambda n: given), corrections, [])
    assert (comparison.figures[0].current, comparison.figures[0].new) == (0.4, f1)
    assert (comparison.objection is None) == is_better


def test_rejections_alone_can_show_a_better_model():
    corrections = [PartlyLabelled(replace(one, headings=()), (Heading("R"),)) for one in ARTICLES]
    comparison = compare(Fixed(lambda n: "AR"), Fixed(lambda n: "A" if n % 2 else "AR"), corrections, [])
    assert (comparison.figures[0].current, comparison.figures[0].new, comparison.objection) == (0, 0.5, None)


def test_the_standard_error_agrees_with_a_bootstrap():
    random = np.random.default_rng(0)
    labels = random.integers(5, 30, (300, 1)) + random.integers(0, 3, (300, 2))
    counts = np.stack((2 * random.binomial(labels // 2, 0.6), labels), axis=2)
    resampled = (Figure.of("", counts[random.integers(300, size=300)]) for _ in range(500))
    assert Figure.of("", counts).error == pytest.approx(np.std([one.new - one.current for one in resampled]), rel=0.15)
