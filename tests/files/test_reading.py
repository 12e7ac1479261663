import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.article import MAX_TEXT_CHARS
from medleaf.errors import InputError
from medleaf.files.readers.formats import READERS
from medleaf.files.reading import read_records
from medleaf.files.source import Summary
from medleaf.files.stored import dump_record, load_record
from tests.support.exports import TEXT_WRITERS, WRITERS

CITATIONS = [("11", "Sjögren's syndrome, revisited", 'AIM: "Dry eyes"; p<0.05.'), ("12", "Gout", "It hurt.")]

words = st.text("abcXYZ019éβ字😀,;:\"'=|\\/()[]{}%#-", min_size=1, max_size=8)
prose = st.lists(words, max_size=12).map(lambda rest: " ".join(["Gout", *rest]))
citations = st.lists(st.tuples(st.integers(1, 10**8).map(str), prose, prose), min_size=1, max_size=4)


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=12)
@given(rows=citations, named=st.booleans(), packed=st.booleans())
def test_every_format_gives_back_the_same_citations(texts, suffix, rows, named, packed):
    content = WRITERS[suffix](rows)
    assert texts(gzip.compress(content) if packed else content, f"a.{suffix}" if named else "stdin") == rows


@pytest.mark.parametrize("suffix", TEXT_WRITERS)
@settings(max_examples=12)
@given(
    rows=citations,
    bom=st.sampled_from(["", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    blank=st.integers(0, 2),
    encoding=st.sampled_from(["utf-8", "utf-16-le", "gb18030"]),
)
def test_the_way_a_file_was_saved_changes_nothing(texts, suffix, rows, bom, newline, blank, encoding):
    content = bom + ("\n" * blank + TEXT_WRITERS[suffix](rows) + "\n" * blank).replace("\n", newline)
    assert texts(content.encode(encoding), f"a.{suffix.upper()}", encoding=encoding) == rows


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=30)
@given(data=st.data())
def test_a_damaged_file_gives_records_or_a_one_line_error(read, suffix, data):
    content = bytearray(WRITERS[suffix](CITATIONS))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, 100)) * len(content) // 100
        content[start : start + data.draw(st.integers(0, 40))] = data.draw(
            st.binary(max_size=3) | words.map(str.encode)
        )
    records, message = [], ""
    try:
        records = read(bytes(content), f"a.{suffix}")
    except InputError as error:
        message = str(error)
    assert records or (message.startswith(f"a.{suffix}: ") and "\n" not in message)
    assert all(record.article.id for record in records)


@pytest.mark.parametrize("suffix", TEXT_WRITERS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_found(texts, suffix, encoding):
    assert texts(TEXT_WRITERS[suffix](CITATIONS).encode(encoding), f"a.{suffix}") == CITATIONS


@pytest.mark.parametrize("title", ["µ", "Gout at 5 °C", "a–b", "Öl ± 2", "Ménière’s disease"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_accent_far_into_a_file_settles_its_encoding(texts, title, encoding):
    content = "Title\n" + f"{'Gout and more gout ' * 20}\n" * 300 + f"Of {title} in sailors\n"
    assert texts(content.encode(encoding), "a.csv")[-1][1] == f"Of {title} in sailors"


@settings(max_examples=150)
@given(st.text(st.characters(min_codepoint=0xA1, max_codepoint=0x2FFF, categories=["L", "S", "P"]), min_size=1))
def test_utf_8_is_never_taken_for_cp1252(texts, title):
    assert texts(f"TY  - JOUR\nTI  - {title}\nER  - ")[0][1] == title


@pytest.mark.parametrize("suffix", TEXT_WRITERS)
def test_a_byte_that_no_encoding_allows_is_refused_by_its_line(read, suffix):
    content = TEXT_WRITERS[suffix](CITATIONS).encode().replace(b"It hurt", b"It\x81hurt")
    line = content[: content.index(b"\x81")].count(b"\n") + 1
    with pytest.raises(InputError, match=f"line {line} is not UTF-8.*--encoding"):
        read(content, f"a.{suffix}")


def test_xml_may_declare_latin_1(texts):
    content = TEXT_WRITERS["xml"](CITATIONS).replace('"1.0"', '"1.0" encoding="ISO-8859-1"')
    assert texts(content.encode("latin-1")) == CITATIONS


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_record_that_cannot_be_tagged_keeps_its_place(read, suffix):
    records = read(WRITERS[suffix]([CITATIONS[0], ("13", "", ""), CITATIONS[1]]), f"a.{suffix}")
    assert [(r.article.id, r.problem) for r in records] == [
        ("11", ""),
        ("13", "it has no title or abstract"),
        ("12", ""),
    ]


def test_an_overlong_abstract_stops_only_its_own_record(read):
    records = read(WRITERS["csv"]([("1", "Gout", "toe " * MAX_TEXT_CHARS), CITATIONS[1]]), "a.csv")
    assert [record.problem for record in records] == ["its title and abstract are over 100,000 characters", ""]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.ris", "no citations"),
        (b" \n\n", "a.txt", "no citations"),
        (b"PMID,Title\n", "a.csv", "no citations"),
        (b"PMID,Title\n5,\n", "a.csv", "no record can be tagged.*5: it has no title"),
        (b"%PDF-1.7", "a", "PDF"),
        (b"\xd0\xcf\x11\xe0 and so on", "a.xls", "password-protected"),
        (b"PK\x03\x04 and so on", "a.xlsx", "damaged xlsx"),
        (b"<html><table><tr><td>Title</td></tr></table></html>", "a.xls", "a web page.*export RIS"),
        (b"Scopus\nEXPORT DATE: 1 May 2020\n\nAmes B.\nGout", "a.txt", "Scopus's plain text.*export RIS"),
        (b'```\n[{"title": "Gout"}, {"title": "Acne"}]\n```', "a", "JSON with other text"),
        ("Gout".encode("utf-16-le"), "a.txt", "no byte-order mark"),
        (b"1. Gout.\n\nPMID: 5 [Indexed for MEDLINE]\n\n\n2. Asthma.", "a.txt", "PubMed's summary or abstract text"),
        (b'[{"title": "Gout", "n": ' + b"9" * 6000 + b"}]", "a.json", "overflow"),
        (b"Please sign in", "a.ris", "its name says RIS"),
        (b"<?xml version='1.0'?><trials><trial/></trials>", "a.xml", "neither PubMed's nor EndNote's"),
        (b'<records>\n<rec resultID="1"><atl>Gout</atl></rec></records>', "a.xml", "neither PubMed's nor EndNote's"),
        (gzip.compress(b"Gout in sailors")[:-5], "a.gz", "gzip file is damaged or cut short"),
    ],
)
def test_an_unreadable_file_is_refused_by_name_and_cause(read, content, name, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read(content, name)


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "", "a\0"])
def test_an_unknown_encoding_is_named(read, encoding):
    with pytest.raises(InputError, match="not a known text encoding"):
        read("Gout", encoding=encoding)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_record_survives_being_stored(read, suffix):
    records = read(WRITERS[suffix](CITATIONS), f"a.{suffix}")
    assert [load_record(dump_record(record)) for record in records] == records


def test_every_format_has_a_sample_and_is_in_the_docs(read):
    found = {"Plain text"}
    for write in WRITERS.values():
        read(write(CITATIONS), summary=(summary := Summary()))
        found.add(summary.format)
    assert found == {reader.name for reader in READERS}
    docs = (Path(__file__).parents[2] / "docs/files.md").read_text()
    for reader in READERS:
        assert f"| {reader.name} | {', '.join(f'`{suffix}`' for suffix in reader.suffixes)}" in docs


def test_a_table_may_quote_another_format_and_another_format_may_be_named_csv(texts):
    assert texts('Title,Notes\nGout,"as\nTY  - JOUR"\n', "a.csv") == [("a.csv#1", "Gout", "")]
    assert texts(WRITERS["ris"](CITATIONS), "a.csv") == CITATIONS


def test_a_note_may_quote_another_format(texts):
    assert texts("@article{a, title={Gout}, note={\nTY  - JOUR\nER  -\n}}") == [("a", "Gout", "")]
    assert texts("TY  - JOUR\nID  - a\nTI  - Gout\nN1  - Cite as\n@article{b,\n}\nER  -\n") == [("a", "Gout", "")]


@pytest.mark.parametrize("suffix", ["ris", "nbib", "ovd", "enw", "ciw", "refworks.txt", "cochrane.txt"])
def test_a_word_processor_s_spaces_and_dashes_change_nothing(texts, suffix):
    assert texts(TEXT_WRITERS[suffix](CITATIONS).replace(" - ", " – ").replace(" ", "\xa0")) == CITATIONS


def test_the_known_cases_are_read_rightly(data_dir):
    cases = json.loads((data_dir / "cases/expected.json").read_text())
    with pytest.raises(InputError, match="line 9 "):
        list(read_records(data_dir / "cases/encoding_one_bad_byte.ris"))
    del cases["encoding_one_bad_byte.ris"]
    for name, expected in cases.items():
        columns = {"title": "Título", "abstract": "Resumo"} if "portuguese" in name else {}
        articles = [record.article for record in read_records(data_dir / "cases" / name, columns=columns)]
        assert [article.title for article in articles] == expected["titles"], name
        assert [article.abstract[:30] for article in articles] == expected["abstract_starts"], name
        assert [article.id for article in articles] == expected.get("ids", [article.id for article in articles]), name


def test_real_exports_are_read_in_full(data_dir):
    counts = {}
    for path in [*(data_dir / "formats").iterdir(), *(data_dir / "exports").iterdir()]:
        with suppress(InputError):
            records = list(read_records(path))
            assert not any(record.problem for record in records)
            counts[path.name] = len(records), sum(bool(record.article.abstract) for record in records)
    assert counts == {
        "bioasq_task_a.json": (5, 5),
        "daily_update_piece.xml": (16, 8),
        "efetch_book.xml": (1, 1),
        "efetch_inline_markup.xml": (1, 1),
        "efetch_mathml.xml": (1, 1),
        "efetch_no_abstract.xml": (2, 1),
        "efetch_two_records.xml": (2, 2),
        "export.nbib": (20, 15),
        "export.ris": (46, 46),
        "export_medline.txt": (4, 4),
        "export_pubmed.csv": (50, 0),
        "clinicaltrials.csv": (3, 3),
        "cochrane_text.txt": (5, 5),
        "ebsco_cinahl.ris": (9, 9),
        "endnote.enw": (3, 2),
        "endnote.xml": (10, 10),
        "openalex.csv": (8, 5),
        "ovid_psycinfo.ris": (6, 6),
        "ovid_text.txt": (1, 1),
        "refworks.tsv": (5, 5),
        "scopus.bib": (3, 3),
        "wos_plain.txt": (4, 4),
    }


def test_a_refusal_cannot_send_commands_to_a_terminal(read):
    with pytest.raises(InputError, match=r"^\?a\.csv: no record can be tagged; the first is \?\[2J: "):
        read("id,title\n\x1b[2J,\n", "\x1ba.csv")
