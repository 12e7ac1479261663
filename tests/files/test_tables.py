import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.errors import ColumnsError, InputError
from tests.support.exports import HEADER, delimited, workbook

ROWS = [("5", "Gout, again", 'It "hurt"; a lot.'), ("6", "Asthma", "")]


@pytest.mark.parametrize(
    "header",
    [
        pytest.param(("PMID", "Title", "Abstract Note", "Key"), id="Zotero"),
        pytest.param(("Accession Number", "Title", "Abstract", "Secondary Title"), id="EndNote"),
        pytest.param(("UI", "TI", "AB", "SO"), id="Ovid"),
        pytest.param(("Medline PMID", "Title", "Abstract", "Source title"), id="Embase"),
        pytest.param(("PubMed ID", "Title", "Abstract", "CENTRAL ID"), id="Cochrane"),
        pytest.param(("Pubmed Id", "Article Title", "Abstract", "Summary"), id="Web of Science"),
        pytest.param(("NCT Number", "Study Title", "Brief Summary", "Conditions"), id="ClinicalTrials.gov"),
        pytest.param(("TrialID", "Public title", "Abstract", "Scientific title"), id="ICTRP"),
        pytest.param(("id", "display_name", "abstract", "primary_topic.display_name"), id="OpenAlex"),
        pytest.param(("Lens ID", "Title", "Abstract", "Source Title"), id="Lens"),
        pytest.param(("Reference Id", "Title Primary", "Abstract", "Title Secondary"), id="RefWorks"),
        pytest.param(("PMID", "Item Title", "Abstract", "Publication Title"), id="Springer"),
        pytest.param(("UT", "TI", "AB", "ID"), id="Web of Science's tags"),
    ],
)
def test_each_tool_s_column_names_are_known(texts, header):
    assert texts(delimited([header, *((*row, "x") for row in ROWS)]), "a.csv") == ROWS


@settings(max_examples=60)
@given(
    separator=st.sampled_from([",", ";", "\t", "|", "xlsx"]),
    spell=st.sampled_from([str.upper, str.lower, " {} ".format, "{}:".format]),
    above=st.lists(st.sampled_from([("Search results, May",), ("Title", "My review"), ("sep=;",), (), ("", "")])),
    order=st.permutations(range(3)),
    empty=st.sampled_from([(), ("", "", ""), (" ",)]),
)
def test_an_untidy_table_reads_like_a_clean_one(texts, separator, spell, above, order, empty):
    header, one, two = ([row[i] for i in order] for row in (list(map(spell, HEADER)), *ROWS))
    table = [*above, header, empty, one, empty, header, two, empty]
    assert texts(workbook(Sheet=table) if separator == "xlsx" else delimited(table, separator), "a.csv") == ROWS


def test_embase_s_field_per_row_export_is_read(texts):
    rows = [("SEARCH QUERY", "gout"), ("TITLE", "Gout"), ("AUTHOR NAMES", "A B.", "C D."), ("ABSTRACT", "It hurt.")]
    rows += [("MEDLINE PMID", "5"), (), ("TITLE", "Asthma"), ("MEDLINE PMID", "6")]
    assert texts(delimited(rows), "a.csv") == [("5", "Gout", "It hurt."), ("6", "Asthma", "")]


def test_ovid_s_sheet_is_read_by_ovid_s_tags(read):
    rows = [("ORN", "UI", "TI", "SO", "ID"), (1, "2020-1", "Gout", "Toes. Vol.4(2), 1999, pp. 11-19.", "toe, urate")]
    article = read(workbook(Sheet=rows))[0].article
    assert (article.id, article.journal, article.year, article.pages) == ("2020-1", "Toes", 1999, "11-19")


def test_a_single_column_may_hold_bare_commas(texts):
    assert texts("Title\nGout, again\n", "a.csv") == [("a.csv#1", "Gout, again", "")]


def test_unquoted_tsv_keeps_its_quotation_marks(texts):
    content = 'PM\tTI\tAB\n5\t"Rich" gout\tIt hurt.\n6\t"Open\tOne.\n7\tShut\tTwo.\n'
    assert texts(content) == [("5", '"Rich" gout', "It hurt."), ("6", '"Open', "One."), ("7", "Shut", "Two.")]
    assert texts('PM\tTI\tAB\n5\t"Rich" or "poor"\t\t\n') == [("5", '"Rich" or "poor"', "")]


@pytest.mark.parametrize(
    ("row", "title", "abstract"),
    [
        ('5,"Gout,It hurt.', '"Gout', "It hurt."),
        ('"5","Gout,"It hurt."', '"Gout', "It hurt."),
        ('5,"Rich" gout,It hurt.', '"Rich" gout', "It hurt."),
        ('"5","The "rich", and gout","It "hurt""', 'The "rich", and gout', 'It "hurt"'),
        ('5,Gout,"It "hurt".\nA lot."', "Gout", 'It "hurt". A lot.'),
        ('5,Gout,"It hurt.', "Gout", '"It hurt.'),
    ],
)
@pytest.mark.parametrize("last", ["6,Asthma,Wheeze", '"6","Asthma","Wheeze"'])
def test_a_stray_quotation_mark_neither_swallows_nor_shifts_other_rows(texts, notes, row, title, abstract, last):
    content = f"PMID,Title,Abstract\n4,Fine,\n{row}\n{last}\n"
    assert texts(content, "a.csv") == [("4", "Fine", ""), ("5", title, abstract), ("6", "Asthma", "Wheeze")]
    assert notes(content, "a.csv") == ["a.csv: stray quotation marks were kept as text, first in line 3"]


def test_a_row_that_cannot_be_split_is_named_by_its_place(read):
    cut, fine = read('PMID,Title,Abstract\n5,"Gou\n6,Asthma,Wheeze\n', "a.csv")
    assert (cut.article.id, "unclosed quotation mark" in cut.problem, fine.problem) == ("a.csv#1", True, "")


@pytest.mark.parametrize("name", ["a.csv", "stdin", "a.xlsx"])
def test_the_user_can_name_the_columns(texts, name):
    rows = [("Suche vom Mai",), ("Nr", "Source", "Kurzfassung", "Title"), ("7", "Gicht", "Es schmerzt.", "Dr")]
    content = workbook(Sheet=rows) if name == "a.xlsx" else delimited(rows, ";")
    columns = {"title": "Source", "abstract": "kurzfassung", "id": "Nr"}
    assert texts(content, name, columns=columns) == [("7", "Gicht", "Es schmerzt.")]
    with pytest.raises(ColumnsError, match="no column is named 'Resumo'; found 'Nr', ") as refusal:
        texts(content, name, columns=columns | {"abstract": "Resumo"})
    assert refusal.value.columns == list(rows[1])


def test_a_row_wider_than_the_header_is_not_tagged_on_a_guess(read):
    wide, fine = read("Title,Abstract\nGout, again,It hurt.\nAsthma,Wheeze,,\n", "a.csv")
    assert "more cells than the header" in wide.problem
    assert (wide.fields[-1], fine.problem) == (("column 3", "It hurt."), "")


def test_an_unquoted_comma_is_noticed_when_the_last_column_is_empty(read):
    wide, fine = read("Title,Abstract,Notes\nGout, again,It hurt.,\nAsthma,Wheeze,\n", "a.csv")
    assert ("more cells than the header" in wide.problem, fine.problem) == (True, "")


@pytest.mark.parametrize("name", ["a.csv", "stdin"])
def test_a_table_with_no_text_column_names_those_it_has(read, name):
    with pytest.raises(InputError, match="no column is named Title or Abstract; found 'Nr', 'Titel'"):
        read("Nr;Titel\n1;Gicht\n", name)


def test_letters_that_spell_a_column_s_code_are_not_that_column(read):
    with pytest.raises(InputError, match="found 'a', 'b'"):
        read("a,b\n1,2\n", "a.csv")


@pytest.mark.parametrize(
    ("cell", "id"), [("5.0", "5"), ("５", "5"), ("PUBMED 5", "5"), ("n/a", "10.1/x"), ("0", "10.1/x"), ("", "10.1/x")]
)
def test_a_pmid_is_used_only_where_it_is_one(texts, cell, id):
    assert texts(f"PMID,DOI,Title\n{cell},10.1/x,Gout\n", "a.csv") == [(id, "Gout", "")]


def test_every_sheet_with_citations_is_read_and_the_others_are_named(texts, notes):
    book = workbook(Notes=[("Searched in May",)], A=[HEADER, (5, "Gout", "It_x000D_hurt.")], B=[HEADER, ROWS[1]])
    assert texts(book, "a.xlsx") == [("5", "Gout", "It hurt."), ROWS[1]]
    assert [note.partition(" was not read")[0] for note in notes(book, "a.xlsx")] == ["a.xlsx: sheet 'Notes'"]


@pytest.mark.parametrize(
    "table",
    [
        "Title,Stage,Database\nGout,Full text,Embase\nAsthma,Abstract,PubMed\n",
        "Title,Stage,Database\nGout,Full text,Embase\nAsthma in the young,Title,PubMed\n",
        ",Title,Type\n0,Gout,Article\n1,Asthma,Abstract\n",
        "Title:,My review,Date:,May\nNr,Title,Year\n1,Gout,1999\n2,Asthma,2001\n",
        "Title,My review\nNr,Title,Year\n1,Gout,1999\n2,Asthma,2001\n",
    ],
)
def test_cells_that_spell_column_names_do_not_displace_the_header(texts, table):
    assert [title.split()[0] for _, title, _ in texts(table, "a.csv")] == ["Gout", "Asthma"]


def test_two_stray_quotation_marks_in_tsv_do_not_join_their_rows(texts):
    assert texts('PM\tTI\tAB\n5\t"Open\tOne.\n6\tA nail of 5"\tTwo.\n') == [
        ("5", '"Open', "One."),
        ("6", 'A nail of 5"', "Two."),
    ]
    assert texts('PM\tTI\tAB\n5\tGout\t"It\n\thurt."\n') == [("5", "Gout", "It hurt.")]


@pytest.mark.parametrize("length", [1, 60])
@pytest.mark.parametrize(
    "second", ["PMID,Title,Abstract\n5,Asthma,Wheezes\n", "ABSTRACT,TITLE\nWheezes,Asthma\n"], ids=["wider", "reversed"]
)
def test_exports_pasted_one_below_another_are_each_read_under_their_own_header(texts, length, second):
    found = texts("Title,Abstract\n" + "Gout,Hurts\n" * length + second, "a.csv")
    assert [text for _, *text in found] == [["Gout", "Hurts"]] * length + [["Asthma", "Wheezes"]]


def test_neither_a_cover_note_nor_a_screening_stage_is_a_header(texts):
    table = "Title:,Mine,Author:,Ames,Year:,2020\nPMID,Title,Year,URL,Ann,Bo\n5,Reply,1999,,Title,Abstract\n"
    assert texts(table, "a.csv") == [("5", "Reply", "")]


def test_missing_abstracts_or_titles_are_remarked_on(notes):
    assert notes("Title,Abstract\nGout,\n,It hurt.\n", "a.csv") == []
    assert notes("Title,Synopsis\nGout,It hurt.\n", "b.csv") == [
        "b.csv: no abstracts were found, so only the titles are tagged"
    ]
    assert notes("Titel,Abstract\nGicht,It hurt.\n", "c.csv") == [
        "c.csv: no titles were found, so only the abstracts are tagged"
    ]


@pytest.mark.parametrize(
    ("cell", "id"),
    [
        *((cell, "27237801") for cell in ("27,237,801", "27.237.801", "27\u00a0237\u00a0801", "2.7237801E+07")),
        *((cell, "10.1/x") for cell in ("2.72378E+07", "272,378")),
    ],
)
def test_a_pmid_formatted_as_a_number_counts_only_if_it_is_beyond_doubt(texts, cell, id):
    assert texts(f"PMID;DOI;Title\n{cell};10.1/x;Gout\n", "a.csv") == [(id, "Gout", "")]


def test_a_row_s_number_is_not_a_pmid_even_if_the_record_is_from_pubmed(read):
    (record,) = read("Record ID,Database,Title\n17,PubMed,Gout\n", "a.csv")
    assert (record.article.id, record.article.pmid) == ("17", "")
