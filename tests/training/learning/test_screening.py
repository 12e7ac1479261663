import random
import re
from dataclasses import replace
from itertools import islice

import pytest

from medleaf.article import Heading
from medleaf.training.learning.scoring import Scored
from medleaf.training.learning.screening import screen, screen_corrections
from medleaf.training.tagger.sources import article_files, indexed_articles
from tests.support.learning import heading, new_field, renamed, shuffled


def each(change):
    return lambda articles: [replace(one, **change(one)) for one in articles]


def with_more(articles, headings_for):
    return [
        replace(one, headings=tuple({h.ui: h for h in (*headings_for(), *one.headings)}.values())) for one in articles
    ]


def with_random_extras(articles):
    pool, chance = [one for article in articles for one in article.headings], random.Random(0)
    rare = [replace(one, major=False, qualifiers=()) for one in dict.fromkeys(pool)]
    return with_more(articles, lambda: chance.sample(rare, 10))


def thinned(articles):
    chance = random.Random(0)
    return each(lambda one: {"headings": tuple(h for h in one.headings if chance.random() < 0.65)})(articles)


FAULTS = {
    "ten random extras": with_random_extras,
    "a third dropped": thinned,
    "shuffled": shuffled,
    "all alike": each(lambda one: {"headings": (heading("Humans"), heading("Asthma"))}),
    "one more on all": each(lambda one: {"headings": (*one.headings, heading("Infections"))}),
    "cut short": each(lambda one: {"headings": one.headings[:1]}),
    "humans dropped": lambda articles: renamed(articles, {"Humans": None}),
    "species swapped": lambda articles: renamed(articles, {"Humans": "Animals", "Animals": "Humans"}),
    "no types": each(lambda one: {"publication_types": ("Letter",)}),
}


@pytest.fixture(scope="module")
def real_articles(data_dir):
    return list(islice(indexed_articles(article_files([data_dir / "pubmed" / "valid"])), 250))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_night_of_wrong_labels_is_refused_whole(starter_tagger, real_articles, fault):
    screened = screen(starter_tagger, FAULTS[fault](real_articles))
    assert screened.fault
    assert not any(screened.sound)


@pytest.mark.parametrize("name", ["Humans", "Animals", "Female", "Aged", "Treatment Outcome"])
def test_a_common_heading_on_every_article_is_named(starter_tagger, real_articles, name):
    added = Heading(starter_tagger.mesh.resolve(name).ui, name, False)
    assert name in screen(starter_tagger, with_more(real_articles, lambda: [added])).fault


def test_real_indexing_of_one_field_passes(starter_tagger, data_dir):
    articles = indexed_articles(article_files([data_dir / "pubmed" / "valid"]))
    field = [one for one in articles if re.search(r"\b(mice|rats)\b", one.abstract)]
    assert len(field) > 200
    assert screen(starter_tagger, field).fault is None


def test_corrections_may_all_add_a_heading_if_their_texts_share_a_subject(starter_tagger, real_articles):
    added = (Heading(starter_tagger.mesh.resolve("Zebrafish").ui, "Zebrafish"),)
    texts = [replace(one, headings=added) for one in real_articles[:100]]
    assert not any(screen_corrections(starter_tagger, texts).sound)
    about_it = [replace(one, abstract=f"{one.abstract} We used casper.") for one in texts]
    assert all(screen_corrections(starter_tagger, about_it).sound)


def test_a_heading_that_nearly_all_need_may_be_missed_on_a_few(starter_tagger, real_articles):
    humans, scored = starter_tagger.mesh.resolve("Humans").ui, Scored.all(starter_tagger, real_articles)
    suggested = [one for one, own in zip(real_articles, scored, strict=True) if humans in own.scores]
    missed = [one for one in real_articles if one not in suggested][:10]
    texts = [replace(one, headings=(Heading(humans, "Humans"),)) for one in [*suggested, *suggested, *missed]]
    assert len(missed) == 10
    assert all(screen_corrections(starter_tagger, texts).sound)


def test_real_indexing_passes_and_a_few_wrong_records_among_it_do_not(starter_tagger, real_articles):
    sound = screen(starter_tagger, [*real_articles[:220], *shuffled(real_articles[220:])]).sound
    assert sum(sound[:220]) >= 215
    assert sum(sound[220:]) <= 20


def test_one_heading_given_for_another_is_named(tiny_tagger):
    assert "Asthma" in screen(tiny_tagger, renamed(new_field(200, seed=1), {"Asthma": "Pneumonia"})).fault


def test_a_heading_that_the_model_never_saw_passes_if_it_follows_the_text(tiny_tagger):
    assert all(screen(tiny_tagger, new_field(200, seed=1)).sound)


def test_a_narrower_heading_than_the_models_is_no_fault(tiny_tagger):
    assert screen(tiny_tagger, renamed(new_field(200, seed=1), {"Neoplasms": "Neoplasms by Site"})).fault is None
