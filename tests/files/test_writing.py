import csv
import io
import json
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.files.records import Record
from medleaf.files.writing import Format, write_rows
from tests.support.exports import PREDICTION, WRITERS, delimited, workbook, written

SUGGESTIONS = [
    "Medleaf: Gout/*drug therapy/blood",
    "Medleaf: Arthritis, Gouty",
    "Medleaf publication type: Review",
    "Medleaf concept: drug A, form-2",
    "Medleaf filter: unlikely to be an RCT",
]
TEXT_FORMATS = [format for format in Format if format is not Format.XLSX]


def rows(records):
    return list(csv.DictReader(io.StringIO(written(records, Format.CSV, bom=False).decode())))


def ris_lines(records):
    return written(records, Format.RIS).decode().split("\r\n")[:-2]


def some(items, most=3):
    return st.lists(items, max_size=most, unique=True).map(tuple)


def phrases(letters):
    return st.lists(st.text(letters, min_size=1, max_size=6), min_size=1, max_size=4).map(" ".join)


prose = phrases("abXY01éβ字,;:\"'=|\\/()[]%#-+@").map("{} z".format)
terms = phrases("abXYéβ'-").map("T{}".format)
people = st.builds("{}, {}".format, st.sampled_from(["Ames", "de Ruiz", "O'Neil-Łuk"]), st.sampled_from(["Bo C", "E."]))
numbers = st.integers(1, 10**8).map(str)


@st.composite
def headings(draw):
    starred = draw(st.booleans())
    qualifiers = [Qualifier("", name, draw(st.booleans())) for name in draw(some(st.sampled_from(["blood", "x & y"])))]
    return Heading("", draw(terms), starred or any(qualifier.major for qualifier in qualifiers), tuple(qualifiers))


@st.composite
def articles(draw):
    def maybe(values):
        return draw(st.just("") | values)

    pmid, kind = maybe(numbers), draw(st.sampled_from(["JOUR", "CHAP", "BOOK", "CONF", "THES"]))
    year = draw(st.none() | st.integers(1900, 2030))
    indexed = draw(st.lists(headings(), max_size=3, unique_by=lambda heading: heading.name))
    return Article(
        id=pmid or f"k{draw(numbers)}",
        pmid=pmid,
        kind=kind,
        title=draw(prose),
        abstract=maybe(prose),
        original_title=maybe(prose),
        authors=draw(some(people)),
        editors=() if kind == "JOUR" else draw(some(people)),
        affiliations=draw(some(terms.map("{}; Leeds".format))),
        journal="J " + draw(terms),
        journal_abbreviation=maybe(terms),
        year=year,
        date=maybe(st.just(f"{year} May 3")) if year else "",
        volume=maybe(numbers),
        issue=maybe(st.just("Suppl 2")),
        pages=maybe(st.sampled_from(["7", "e12", "11-19", "244-55", "S1-S9", "1-2, 5"])),
        publisher=maybe(terms),
        language=maybe(st.sampled_from(["eng", "eng; fre"])),
        doi=maybe(numbers.map("10.1/a({})".format)),
        pmcid=maybe(numbers.map("PMC{}".format)),
        issn=maybe(st.just("0123-456X")),
        url=maybe(st.just("https://example.org/a?b=1&c=2")),
        keywords=draw(some(terms.map("{} t(9;22)".format))),
        headings=(*indexed, Heading("", "Gout", True)) if indexed else (),
        publication_types=draw(some(terms)) if pmid else (),  # RIS keeps them only for a record from PubMed
        supplementary=tuple(Concept("", f"c {name}") for name in draw(some(terms))) or None,
    )


@settings(max_examples=60)
@given(given=st.lists(articles(), min_size=1, max_size=2), formats=st.permutations(Format))
def test_citations_survive_every_writer_and_its_reader_in_any_order(read, given, formats):
    records = [Record(article) for article in given]
    for format in formats:
        records = read(written(records, format), f"a.{format}")
        assert [replace(record.article, other_fields=()) for record in records] == given, format


@pytest.mark.parametrize("format", Format)
def test_any_input_written_in_any_format_reads_back_with_every_record(read, texts, format):
    citations = [("11", "Sjögren's, again", 'A "dry" eye; p<0.05.'), ("12", "", ""), ("13", "Gout", "It hurt.")]
    for suffix, write in WRITERS.items():
        assert texts(written(read(write(citations), f"a.{suffix}"), format), f"out.{format}") == citations, suffix


@pytest.mark.parametrize("format", Format)
def test_a_field_that_medleaf_does_not_know_goes_into_every_format(read, format):
    for content in ("Title,Verdict\nGout,include\n", "TY  - JOUR\nTI  - Gout\nZZ  - include\nER  - \n"):
        (record,) = read(written(read(content), format), f"a.{format}")
        assert any(value.endswith("include") for _, value in record.article.other_fields)


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_tagging_a_result_again_gives_the_same_file(read, format):
    content = "PMID- 5\nTI  - Gout\nMH  - *Gout\nOT  - toe\nJID - 77\n\nPMID- 6\n"
    once = written(read(content), format)
    assert written(read(once, f"a.{format}"), format) == once


def test_suggestions_are_dropped_after_a_reference_manager_has_joined_them(read):
    (record,) = read("Title,Manual Tags\nGout,Medleaf: *Gout; toe; Medleaf concept: x; urate\n", "a.csv")
    assert record.article.keywords == ("toe", "urate")


def test_json_holds_the_citation_and_the_prediction(read):
    records = read("id,title,year\na,Gout,1999\nb,,\n", "a.csv")
    tagged, bare = json.loads(written(records, Format.JSON))
    assert (
        tagged
        == {"id": "a", "title": "Gout", "abstract": "", "year": 1999, "reference_type": "JOUR"} | PREDICTION.as_dict()
    )
    assert (bare["tags"], bare["problem"]) == ([], "it has no title or abstract")
    assert list(map(json.loads, written(records, Format.JSONL).splitlines())) == [tagged, bare]


def test_ris_keeps_every_field_and_gains_marked_keywords(read):
    kept = ["TY  - CHAP", "T1  - <i>Gout</i>", "A1  - Ames, B.", "KW  - *gout", "N1  - One", "two", "ZZ  - Mine"]
    records = read("\n".join([*kept, "ER  - ", "TY  - JOUR", "ER  - "]))
    assert ris_lines(records) == [
        *kept,
        *(f"KW  - {keyword}" for keyword in SUGGESTIONS),
        *("ER  - ", "", "TY  - JOUR", "N1  - Medleaf problem: it has no title or abstract", "ER  - "),
    ]


def test_medline_keeps_every_field_and_gains_marked_headings(read):
    kept = ["PMID- 5", "TI  - Gout", "MH  - *Gout", "PHST- 2020/01/02 [received]"]
    lines = written(read("\n".join(kept)), Format.NBIB).decode().splitlines()
    assert lines == [*kept, *(f"MH  - {keyword}" for keyword in SUGGESTIONS), ""]


def test_medline_names_each_author_in_full_and_by_initials(read):
    lines = written(read('Title,Authors\nGout,"Ames, Beth C., Jr; de Ruiz, EF; Gout Group"', "a.csv"), Format.NBIB)
    assert [line[6:] for line in lines.decode().splitlines() if "AU" in line[:4]] == [
        *("Ames, Beth C., Jr", "Ames BC Jr", "de Ruiz, EF", "de Ruiz EF", "Gout Group", "Gout Group")
    ]


def test_only_a_record_with_a_pmid_is_said_to_be_from_pubmed(read):
    lines = ris_lines(read("OWN - ERIC\nTI  - Gout\nOID - EJ1\n"))
    assert "ID  - EJ1" in lines
    assert not [line for line in lines if "PubMed" in line]


def test_a_unicode_line_separator_does_not_break_a_ris_line(read):
    assert "TI  - Gout in sailors" in ris_lines(read("TY  - JOUR\nTI  - Gout\u2028in sailors\nER  - \n"))


def test_a_table_that_came_with_semicolons_goes_back_with_them(read):
    text = written(read("id;Title\n1;Gout,=1+1\n", "a.csv"), Format.CSV, bom=False).decode()
    assert text.startswith("id;Title;mesh_headings;")
    assert "1;Gout,'=1+1;" in text


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx"])
def test_any_rows_can_be_written(texts, format):
    write_rows([("id", "Title"), (5, "=Gout, again")], format, out := io.BytesIO())
    assert texts(out.getvalue(), f"a.{format}") == [("5", "=Gout, again", "")]


def test_the_user_s_own_column_of_headings_is_not_overwritten(read):
    (row,) = rows(read("Title,mesh_headings\nGout,mine\n", "a.csv"))
    assert (row["mesh_headings (yours)"], row["mesh_headings"]) == ("mine", "Gout; Arthritis, Gouty")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('PMID,Title,Authors,Journal/Book,Publication Year,DOI\n5,Gout,"Ames B, de Ruiz C.",Toes,1999,10.1/x', "a.csv"),
        (
            "PMID- 5\nTI  - Gout\nFAU - Ames, B\nAU  - Ames B\nFAU - de Ruiz, C\nJT  - Toes\nDP  - 1999 May\n"
            "AID - S1 [pii]\nAID - 10.1/x [doi]",
            "a.nbib",
        ),
        (
            """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>5</PMID><Article><Journal><JournalIssue><PubDate>
            <Year>1999</Year></PubDate></JournalIssue><Title>Toes</Title></Journal><ArticleTitle>Gout</ArticleTitle>
            <AuthorList><Author><LastName>Ames</LastName><ForeName>B</ForeName></Author><Author><LastName>de Ruiz
            </LastName><ForeName>C</ForeName></Author></AuthorList></Article></MedlineCitation><PubmedData>
            <ArticleIdList><ArticleId IdType="doi">10.1/x</ArticleId></ArticleIdList></PubmedData></PubmedArticle>
            </PubmedArticleSet>""",
            "a.xml",
        ),
    ],
)
def test_other_formats_become_ris_that_a_reference_manager_can_use(read, content, name):
    lines = ris_lines(read(content, name))
    assert lines[0] == "TY  - JOUR"
    assert [line for line in lines if line.startswith("AU")] == ["AU  - Ames, B", "AU  - de Ruiz, C"]
    assert {"TI  - Gout", "T2  - Toes", "PY  - 1999", "DO  - 10.1/x", "AN  - 5"} <= set(lines)


def test_a_cell_cannot_add_records_to_ris(read):
    cell = "Gout\nER  - \nTY  - JOUR\u2028TI  - Forged"
    lines = ris_lines(read(delimited([("Title", "Verdict"), (cell, cell)]), "a.csv"))
    assert [line[:2] for line in "\n".join(lines).splitlines()] == ["TY", "ID", "TI", "N1", *["KW"] * 5, "ER"]


def test_a_table_keeps_its_columns_and_tagging_it_again_replaces_the_headings(read):
    records = read("Verdict,PMID,TITLE,Verdict\nin,5,Gout,out\n", "a.csv")
    assert rows(records) == [
        {"Verdict": "in", "PMID": "5", "TITLE": "Gout", "Verdict (2)": "out"}
        | {"mesh_headings": "Gout; Arthritis, Gouty", "mesh_major": "Gout", "mesh_uis": "D006073; D015210"}
        | {"mesh_scores": "0.912; 0.500", "mesh_model": "v1", "mesh_problem": "", "mesh_possible_rct": "no"}
        | {"mesh_qualifiers": "Gout/*drug therapy/blood", "mesh_publication_types": "Review"}
        | {"mesh_supplementary": "drug A; form--2"}
    ]
    assert rows(read(written(records, Format.CSV), "a.csv")) == rows(records)


def test_fields_that_only_later_records_have_are_kept_however_many(read):
    table = rows(read("".join(f'{{"id": {i}, "title": "Gout", "k{i}": "v"}}\n' for i in range(600))))
    assert (table[0]["k0"], table[400]["k400"], table[599]["other fields"]) == ("v", "v", "k599: v")


@settings(max_examples=30)
@given(st.sampled_from(["=", "+", "-", "@", " =", "\t=", "\r="]), st.text("A1(),\"'|!\x01", max_size=6))
def test_no_cell_becomes_a_formula(read, start, rest):
    cell = f"{start}SUM{rest}"
    records = read(json.dumps({"id": cell, "title": cell, cell: cell}))
    for format, separator in ((Format.CSV, ","), (Format.TSV, "\t")):
        header, row = csv.reader(io.StringIO(written(records, format).decode("utf-8-sig"), ""), delimiter=separator)
        assert [header[2], *row[:3]] == ["'" + cell.replace("\t", "\t'").replace("\r", "\r'")] * 4
    sheet = openpyxl.load_workbook(io.BytesIO(written(records, Format.XLSX))).active
    assert {sheet[place].data_type for place in ("C1", "A2", "B2", "C2")} == {"s"}


def test_xlsx_keeps_numbers_and_all_of_a_text_too_long_for_a_cell(read):
    records = read(workbook(Sheet=[("PMID", "Title", "Effect"), (5, "Gout", -1.5)]))
    records += read(json.dumps({"PMID": 6, "Title": "x" * 40_000}))
    header, one, two = openpyxl.load_workbook(io.BytesIO(written(records, Format.XLSX))).active.values
    assert (header[3], one[:3], two[1] + two[3]) == ("Title (continued 1)", (5, "Gout", -1.5), "x" * 40_000)


@pytest.mark.parametrize(
    ("cell", "authors"),
    [
        ("Ames, Beth C.", ["Ames, Beth C."]),
        ("Ames, B. C.", ["Ames, B. C."]),
        ("Ames, Beth C.; Diaz, E. F.", ["Ames, Beth C.", "Diaz, E. F."]),
        ("Ames B.C., Diaz E.F.", ["Ames, B.C.", "Diaz, E.F."]),
        ("Ames, B. and Diaz, E. and Eze, F.", ["Ames, B.", "Diaz, E.", "Eze, F."]),
        ("Food and Drug Group|Ames, Bo (5719)", ["Food and Drug Group", "Ames, Bo"]),
        ("Ames BC, Diaz E Jr; Gout Study Group.", ["Ames, BC", "Diaz, E, Jr", "Gout Study Group."]),
    ],
)
def test_a_cell_of_authors_becomes_one_line_a_person(read, cell, authors):
    lines = ris_lines(read(delimited([("Title", "Author"), ("Gout", cell)]), "a.csv"))
    assert [line[6:] for line in lines if line.startswith("AU")] == authors


def test_embase_s_page_columns_become_pages(read):
    assert {"SP  - 3", "EP  - 9"} <= set(ris_lines(read("Title,First Page,Last Page\nGout,3,9\n", "a.csv")))


def test_ris_as_a_table_keeps_second_titles_and_whole_dates(read):
    fields = ["TY  - JOUR", "T1  - <i>Gout</i>", "T1  - La goutte", "T2  - Toes", "T2  - Feet", "PY  - 2018/05/01"]
    (row,) = rows(read("\n".join([*fields, "N2  - It hurt.", "ER  - "])))
    kept = [value for name, value in row.items() if not name.startswith("mesh_")]
    assert kept == ["export.txt#1", "Gout", "It hurt.", "Toes", "2018", "2018/05/01", "JOUR", "La goutte", "Feet"]


def test_a_sheet_s_column_that_is_yet_to_be_filled_in_is_kept(read):
    records = read(workbook(Sheet=[("PMID", "Title", "Include?"), (5, "Gout"), (6, "Asthma")]), "a.xlsx")
    assert [list(row.items())[2] for row in rows(records)] == [("Include?", "")] * 2


@pytest.mark.parametrize("formula", ["=1+1", '"=1+1', "@SUM(1)", "-1+SUM(1)", "+cmd|x!A0"])
@pytest.mark.parametrize("cut", ";\n")
def test_no_formula_appears_where_a_csv_is_cut_at_semicolons(read, cut, formula):
    text = written(read(json.dumps({"id": "a", "title": f"Gout{cut}{formula};"})), Format.CSV, bom=False).decode()
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_intervals_and_lists_within_a_cell_are_left_as_they_are(read):
    abstract = "It fell (CI -1.2;-0.3) in all (n=5).\n- Gout (rare)"
    assert rows(read(json.dumps({"abstract": abstract})))[0]["abstract"] == abstract
