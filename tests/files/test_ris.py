import pytest

from medleaf.errors import InputError
from medleaf.files.indexing import heading_text

DIALECTS = {
    "Zotero": "TY  - JOUR\nTI  - Gout\nAB  - It hurt.\nN1  - <p>PMID: 5</p>\nER  - \n\n",
    "EndNote": "TY  - JOUR\nAB  - It\nhurt.\nAN  - 5\nDP  - NLM\nID  - 312\nKW  - Toes\nDiet\nTI  - Gout\nER  - \n\n",
    "Ovid": "1.\nTY  - JOUR\nDB  - Ovid MEDLINE(R)\nID  - 5\nT1  - Gout\nN2  - It hurt.\nER  -\n\n"
    "Link to the Ovid Full Text or citation: https://example.org/5\n\n",
    "Embase": "TY  - JOUR\nU2  - L600\nC5  - 5\nDB  - Embase\nDB  - Medline\nT1  - Gout\nN2  - It hurt.\nER  - \n",
    "Embase's MEDLINE": "TY  - JOUR\nC5  - 5\nDB  - Medline\nT1  - Gout\nN2  - It hurt.\n"
    "UR  - https://www.embase.com/search/results?id=L600\nER  - \n",
    "link resolver": "TY  - JOUR\nT1  - Gout\nN2  - It hurt.\nL2  - https://example.org/?rft_id=info:pmid/5&x\nER  -\n",
    "proxy": "TY  - JOUR\nT1  - Gout\nN2  - It hurt.\nUR  - https://example.org/?qurl=o%3FD%3Dmedl%26AN%3D5\nER  -\n",
    "Cochrane": 'Record #1 of 2\nProvider: A publisher\nContent: text/plain; charset="UTF-8"\n\n'
    "TY  -  JOUR\nAN  -  CN-001\nTI  -  Gout\nC3  -  PUBMED 5,EMBASE 600\nAB  -  It hurt.\nER  -\n\n",
    "Scopus": "TY  - JOUR\nTI  - Gout\nAB  - It hurt.\nC2  - 5\nDB  - Scopus\nER  - \n",
    "EBSCO": "TY  - JOUR\nT1  - Gout\nAB  - It hurt.\n"
    "UR  - https://example.org/l?direct=true&db=cmedm&AN=5&site=x\nER  - \n",
    "line after ER": "1.\nTY  - JOUR\nT1  - Gout\nN2  - It hurt.\nER  -\nNL  - Toes\n\n"
    "Link to the Ovid Full Text or citation: https://example.org/o?D=med17&NEWS=N&AN=5\n\n",
    "TY after the title": "DB  - Mine\nTI  - Gout\nTY  - JOUR\nID  - 5\nAB  - It hurt.\nER  - \n",
    "TY twice": "TY  - JOUR\nTI  - Gout\nTY  - EJOUR\nID  - 5\nAB  - It hurt.\nER  - \n",
    "long tags": "TY  - JOUR\nTI  - Gout\nPMID  - 5\nAB  - It hurt.\nER  - \n",
    "no TY": "ID  - 5\nTI  - Gout\nAB  - It hurt.\nER  - \n",
    "line separator": "TY  - JOUR\nID  - 5\nTI  - Gout\nAB  - It\u2028hurt.\nER  - \n",
    "one space": "TY - JOUR\nID - 5\nTI - Gout\nAB - It hurt.\nER -\n",
    "word processor": "TY\xa0 – JOUR\nID\xa0 – 5\nTI\xa0 – Gout\nAB - It hurt.\nER\xa0 –\n",
    "no end": "TY  - JOUR\nID  - 5\nTI  - Gout\nAB  - It\nAB  - hurt.\n",
    "joined files": "\ufeffTY  - JOUR\nID  - 5\nTI  - Gout\nAB  - It hurt.\nN2  - It hurt.\nER  - \n",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_tool_s_dialect_gives_the_same_citation(texts, dialect):
    assert texts(DIALECTS[dialect] * 2) == [("5", "Gout", "It hurt.")] * 2


def test_a_wrapped_line_is_not_taken_for_a_tag(texts):
    content = "TY  - JOUR\nID  - 5\nAB  - Odds rose, 95%\nCI - 1.2 to 3, in\nER - positive tumours.\nER  - \n"
    assert texts(content) == [("5", "", "Odds rose, 95% CI - 1.2 to 3, in ER - positive tumours.")]


def test_keywords_on_bare_lines_stay_separate(read):
    (record,) = read(DIALECTS["EndNote"])
    assert [value for tag, value in record.fields if tag == "KW"] == ["Toes", "Diet"]


def test_a_file_that_stops_in_a_record_is_remarked_on(notes):
    assert notes(DIALECTS["no end"], "a.ris") == ["a.ris: the last record has no ER line, so the file may be cut short"]
    assert notes(DIALECTS["line after ER"]) == []


def test_ovid_s_lines_below_er_stay_with_their_record(read):
    one, two = read(DIALECTS["line after ER"] + DIALECTS["Zotero"])
    assert one.fields[-2:] == (("NL", "Toes"), ("L2", "https://example.org/o?D=med17&NEWS=N&AN=5"))
    assert [tag for tag, _ in two.fields] == ["TY", "TI", "AB", "N1"]


@pytest.mark.parametrize(
    "fields",
    [
        "PM  - 0",
        "DB  - ERIC\nAN  - 5",
        "DB  - PubMed Central\nAN  - 5",
        "DB  - Embase\nDB  - Medline\nAN  - 5",
        "DP  - NLM\nID  - 5",
        "C2  - 5",
        "N1  - Comment in: Toes. 2020;1:2. PMID: 5",
        "UR  - https://example.org/login.aspx?direct=true&db=aph&AN=5",
        "L2  - https://example.org/o?D=emed21&NEWS=N&AN=5",
    ],
)
def test_another_number_is_not_taken_for_a_pmid(read, fields):
    (record,) = read(f"TY  - JOUR\nTI  - Gout\n{fields}\nER  - \n")
    assert record.article.pmid == ""


def test_medline_s_keywords_are_split_into_headings_concepts_and_the_authors_own(read):
    keywords = ["*Gout/dt [Drug Therapy]", "Gout/bl [Blood]", "Middle Aged", "0 (lesinurad)", "big toe"]
    text = "TY  - JOUR\nTI  - Gout\nDB  - {}\n" + "".join(f"KW  - {keyword}\n" for keyword in keywords) + "ER  - \n"
    medline, psycinfo = (record.article for record in read(text.format("Ovid MEDLINE(R)") + text.format("PsycINFO")))
    assert list(map(heading_text, medline.headings)) == ["Gout/*drug therapy/blood", "Middle Aged"]
    assert (medline.supplementary[0].name, medline.keywords) == ("lesinurad", ("big toe",))
    assert (psycinfo.headings, psycinfo.keywords) == ((), tuple(keywords))


def test_the_journal_is_jf_where_t2_holds_something_else(read):
    assert read("TY  - JOUR\nT1  - Gout\nT2  - Comment in: Feet\nJF  - Toes\nER  -\n")[0].article.journal == "Toes"


@pytest.mark.parametrize("other", ["PMID- 6\nTI  - Acne\n\n", "PT J\nTI Acne\nER\n\n", "%0 Book\n%T Acne\n\n"])
def test_ris_joined_to_another_format_is_refused(read, other):
    for content in (DIALECTS["Zotero"] + other, other + DIALECTS["Zotero"]):
        with pytest.raises(InputError, match="both RIS and another format"):
            read(content)


def test_files_joined_without_a_line_break_keep_each_record_s_type(read):
    records = read("\ufeffTY  - BOOK\nTI  - Gout\nER  - " * 2)
    assert [record.fields for record in records] == [(("TY", "BOOK"), ("TI", "Gout"))] * 2
