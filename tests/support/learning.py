"""Nights of made-up articles with something that the tiny tagger does not know, and ways to get their labels wrong."""

import random
from dataclasses import replace

from medleaf.article import Heading, Qualifier
from medleaf.pubmed.xml import Citation
from medleaf.store.articles import Stored, write_articles
from medleaf.store.bulk import insert_rows
from medleaf.store.counters import read_counter
from medleaf.store.schema import ledger
from medleaf.tagger.prediction import Prediction
from tests.support.corpus import BY_NAME, NEVER_IN_TRAINING, make_records


def heading(name):
    return Heading(BY_NAME[name].ui, name, False)


def new_field(count, seed):
    """Two in five name a drug by a word that is not in MeSH, and have a heading that training never showed."""
    use = Qualifier("Q000627", "therapeutic use", False)
    return [
        replace(one, pmid=one.id)
        if number % 5 > 1
        else replace(
            one,
            pmid=one.id,
            abstract=f"{one.abstract} All took brufen.",
            headings=(*one.headings, replace(heading(NEVER_IN_TRAINING), qualifiers=(use,))),
        )
        for number, one in enumerate(make_records(count, seed))
    ]


def shuffled(articles):
    others = random.Random(0).sample(articles, len(articles))
    return [replace(one, headings=other.headings) for one, other in zip(articles, others, strict=True)]


def renamed(articles, names):
    """Each heading in `names` becomes the one that it maps to, or goes if that is None."""

    def changed(headings):
        return tuple(heading(new) if one.name in names else one for one in headings if (new := names.get(one.name, 1)))

    return [replace(one, headings=changed(one.headings)) for one in articles]


def store(database, articles, file=None):
    """As one update file would, by default a later one than any before."""
    written = {int(one.id): Stored(Citation(pmid=int(one.id), article=one), Prediction("none")) for one in articles}
    with database.writing() as connection:
        write_articles(connection, written)
        file = file or read_counter(connection, "changes")
        insert_rows(connection, ledger, [(pmid, 1, file, False, None) for pmid in written])
