import io
import textwrap
from dataclasses import replace

import pytest

from medleaf.errors import InputError, NotFoundError, TooLargeError
from medleaf.settings import load_settings
from medleaf.strategy.seeds import distinct, read_seeds
from tests.support.nlm import article_set, citation
from tests.support.seeds import SEEDS

THREE = SEEDS[:3]


def read(text):
    return read_seeds(io.BytesIO(text.encode()), load_settings(), name="pasted")


@pytest.mark.parametrize(
    ("between", "layout"),
    [
        ("\n\n", "{title}\n{abstract}"),
        ("\r\n\r\n", "{title}\r\n\r\n{abstract}"),
        ("\n", "{title}\n{abstract}"),
        ("\n\n", "{title}\n\n{wrapped}"),
        ("\n\n", "{title}\n\n{sections}"),
        ("\n", "TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nER  - "),
    ],
)
def test_pasted_studies_are_told_apart(between, layout):
    def pasted(seed):
        sections = "BACKGROUND: " + seed.abstract.replace(" After", "\n\nRESULTS: After")
        wrapped = textwrap.fill(seed.abstract)
        return layout.format(title=seed.title, abstract=seed.abstract, wrapped=wrapped, sections=sections)

    seeds = read(between.join(map(pasted, THREE)))
    assert [seed.title for seed in seeds] == [seed.title for seed in THREE]
    assert all("Migraine attacks" in seed.abstract and seed.abstract.endswith("aura.") for seed in seeds)


def test_a_list_of_titles_is_a_seed_a_line():
    assert [seed.abstract for seed in read("\n".join(seed.title for seed in THREE))] == [s.title for s in THREE]


def test_pmids_are_fetched_together_however_they_are_written(nlm, home):
    nlm.pages["/eutils/efetch.fcgi"] = lambda _: article_set([citation(i, s) for i, s in enumerate(THREE, 1)])
    seeds = read("PMID: 1, 2\nhttps://pubmed.ncbi.nlm.nih.gov/3/?from=x#top; 2")
    assert [(seed.id, seed.title) for seed in seeds] == [(str(i), seed.title) for i, seed in enumerate(THREE, 1)]
    with pytest.raises(NotFoundError, match="PMID 8, 9"):
        read("1 8 9")


def test_a_repeat_counts_once_and_the_limits_are_stated():
    assert distinct([*THREE, *THREE]) == THREE
    with pytest.raises(InputError, match="two different seeds have the id 's0'"):
        distinct([SEEDS[0], replace(SEEDS[1], id="s0")])
    with pytest.raises(TooLargeError, match="at most 200 seeds"):
        read("A title\n" * 201)
    with pytest.raises(TooLargeError, match="1,000,000 characters"):
        distinct([replace(SEEDS[0], id=str(i), abstract="x" * 99_000) for i in range(11)])
