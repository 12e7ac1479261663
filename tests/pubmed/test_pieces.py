"""The fast reader is held equal to the streaming one."""

import gzip
import io
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from isal import igzip

from benchmarks.update_files import write_update_file
from medleaf.errors import InputError, TooLargeError
from medleaf.pubmed import pieces, xml
from medleaf.pubmed.pieces import read_update_file
from medleaf.pubmed.xml import read_pubmed_xml
from tests.support.corpus import make_articles

CITED = '<Reference><ArticleIdList><ArticleId IdType="doi">10.1/cited</ArticleId></ArticleIdList></Reference>'
DOCTYPE = '<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">'
PROLOGS = [
    "",
    f'<?xml version="1.0" encoding="utf-8"?>\n{DOCTYPE}\n',
    '<?xml version="1.0" encoding="iso-8859-1"?>',
    '<!DOCTYPE PubmedArticleSet [<!ENTITY own "text">]>',
    "\ufeff\n<!-- <PubmedArticleSet> -->",
]
LOOKALIKES = ["</PubmedArticle>", "<ReferenceList>", "</ReferenceList>", "<ReferenceList>kept</ReferenceList>"]


def joined(parts, most=3):
    return st.lists(parts, max_size=most).map("".join)


hidden = st.builds(
    str.format, st.sampled_from(["<!--{}-->", "<![CDATA[{}]]>", "<?x {}?>"]), st.sampled_from(LOOKALIKES)
)
words = st.sampled_from(["β", " ", "\n", "ReferenceList>", "!?", "&lt;ReferenceList>", "<i>a</i>", "&amp;"])
references = st.recursive(
    st.sampled_from(["", CITED, "<ReferenceList/>", "<?pmcsd ?>", "<Title>ReferenceList</Title>", "\n  "]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["<ReferenceList>{}</ReferenceList>"] * 3 + ['<ReferenceList a=">">{}</ReferenceList >']),
        joined(inner),
    ),
    max_leaves=4,
)
citations = st.builds(
    str.format,
    st.just(
        "<PubmedArticle><MedlineCitation><PMID>{}</PMID><Article><ArticleTitle>{}</ArticleTitle></Article>"
        '</MedlineCitation><PubmedData>{}<ArticleIdList><ArticleId IdType="doi">10.1/own</ArticleId></ArticleIdList>{}'
        "</PubmedData></PubmedArticle>\n"
    ),
    st.integers(1, 99),
    joined(words) | joined(words | hidden),
    references,
    references,
)
BETWEEN_CITATIONS = [
    "",
    "<!-- </PubmedArticle> -->",
    "<DeleteCitation><PMID>8</PMID><PMID>9</PMID></DeleteCitation>",
    "<DeleteCitation><PMID>8</PMID>\n<PMID/></DeleteCitation>",
    "<PubmedBookArticle><BookDocument><PMID>5</PMID></BookDocument></PubmedBookArticle>",
    "<PubmedArticle></PubmedArticle >",
    "<Group><DeleteCitation><PMID>8</PMID></DeleteCitation></Group>",
    "<ERROR>Busy</ERROR>",
    "<ERROR><In><PMID>8</PMID></In></ERROR>",
    "<DeleteCitation><PMID>8</PMID><DeleteCitation><PMID>9</PMID></DeleteCitation></DeleteCitation>",
    "&own;",
    "<unclosed>",
    "</PubmedArticleSet>",
]


def outcome(reader, stream):
    records = []
    try:
        records.extend(reader(stream))
    except InputError as error:
        return records, type(error), str(error)
    return records


def check_equal(content, chunk_bytes):
    with patch.object(xml, "_CHUNK_BYTES", chunk_bytes):
        assert outcome(read_update_file, io.BytesIO(content)) == outcome(read_pubmed_xml, io.BytesIO(content))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(citations, citations, st.integers(160, 900), st.floats(0, 1))
def test_any_file_whole_or_cut_gives_the_same_records_and_the_same_error(first, last, chunk_bytes, share):
    for prolog, between in product(PROLOGS, BETWEEN_CITATIONS):
        content = f"{prolog}<PubmedArticleSet>\n{first}{between}{last}</PubmedArticleSet>\n".encode()
        check_equal(content, chunk_bytes)
        check_equal(content[: int(share * len(content))], chunk_bytes)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    write_update_file(
        folder := tmp_path_factory.mktemp("updates"),
        "pubmed26n1335",
        [replace(a, pmid=a.id) for a in make_articles(40, 1)],
    )
    return (folder / "pubmed26n1335.xml.gz").read_bytes()


def check_read_in_pieces(content):
    with patch.object(pieces, "read_pubmed_xml", None):
        assert list(read_update_file(io.BytesIO(content))) == list(read_pubmed_xml(io.BytesIO(content)))
    assert b"<Reference>" in content
    assert not any(b"<Reference>" in document for document in pieces._documents(io.BytesIO(content)))


def test_an_ordinary_file_needs_neither_its_references_nor_the_streaming_parser(packed):
    check_read_in_pieces(gzip.decompress(packed))


def test_nor_does_one_with_nested_lists(packed):
    content = gzip.decompress(packed).replace(b"<ReferenceList>", b"<ReferenceList><Title>a</Title><ReferenceList>")
    check_read_in_pieces(content.replace(b"</ReferenceList>", b"</ReferenceList>" * 2))


def test_nor_does_a_piece_of_a_real_one(data_dir):
    check_read_in_pieces((data_dir / "formats" / "daily_update_piece.xml").read_bytes())


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-2000], lambda b: b[:28] + b"\x07" + b[29:], lambda b: b[:-8] + bytes(8)]
)
def test_damage_to_the_gzip_file_is_named(packed, damage):
    with pytest.raises(InputError, match="gzip file is damaged"):
        list(read_update_file(igzip.open(io.BytesIO(damage(packed)))))


@pytest.mark.parametrize(("inside", "count"), [("<i/>", 2_000_000), ("<i>", 300)], ids=["size", "depth"])
def test_the_limits_hold(inside, count):
    record = f"<PubmedArticle>{inside * count}{'</i>' * 300}</PubmedArticle>"
    with pytest.raises(TooLargeError):
        list(read_update_file(io.BytesIO(f"<PubmedArticleSet>{record}</PubmedArticleSet>".encode())))
