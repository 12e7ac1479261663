from dataclasses import replace

import pytest

from medleaf.article import Article
from medleaf.files.indexing import heading_text

CITATION = Article(
    id="5",
    pmid="5",
    title="Gout in sailors",
    abstract="It hurt. A lot.",
    authors=("Ames, BC", "de Ruiz, E"),
    journal="Toes",
    year=1999,
    volume="4",
    issue="2",
    pages="11-19",
    doi="10.1/x",
    keywords=("big toe", "urate"),
)
EXPORTS = {
    "Web of Science": "FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\nAU Ames, BC\n   de Ruiz, E\nTI Gout in\n"
    "   sailors\nSO Toes\nDE big\n   toe; urate\nAB It hurt.\n   A lot.\nPY 1999\nVL 4\nIS 2\nBP 11\nEP 19\n"
    "DI 10.1/x\nPM 5\nUT WOS:1\nER\n\nEF",
    "EndNote tagged": "%0 Journal Article\n%A Ames, BC\n%A de Ruiz, E\n%T Gout in sailors\n%J Toes\n%D 1999\n%V 4\n"
    "%N 2\n%P 11-19\n%R 10.1/x\n%M 5\n%W NLM\n%K big toe\nurate\n%X It hurt.\n\nA lot.\n\n",
    "RefWorks": "RT Journal Article\nA1 Ames,BC\nA1 de Ruiz,E\nT1 Gout in sailors\nJF Toes\nYR 1999\nVO 4\nIS 2\n"
    "SP 11\nOP 19\nK1 big toe; urate\nAB It hurt.\nA lot.\nDO 10.1/x\nPMID 5\n\n",
    "Cochrane": "Record #1 of 2\nID: CN-1\nAU: Ames BC\nAU: de Ruiz E\nTI: Gout in sailors\nSO: Toes\nYR: 1999\n"
    "VL: 4\nNO: 2\nPG: 11-19\nPM: PUBMED 5\nKY: big toe;urate\nDOI: 10.1/x\nAB: It hurt. A lot.\n\n",
    "Ovid": "Database: Ovid MEDLINE(R) <1946 to 2020>\nSearch Strategy:\n1  gout/ (2)\n\n<1>\nUnique Identifier\n  5\n"
    "Authors\n  Ames BC;  de Ruiz E.\nTitle\n  Gout in\n  sailors [Review]\nSource\n  Toes. 4(2):11-19, 1999 May.\n"
    "Keyword Heading\n  big toe\n  urate\nAbstract\n  It hurt.\nA lot.\nDigital Object Identifier\n"
    "  https://doi.org/10.1/x\n\n",
    "Ovid tagged": "<1. >\nVN  - Ovid Technologies\nDB  - Embase\nUI  - 600\nTI  - Gout in sailors\n"
    "SO  - Toes. 4 (2) (pp 11-19), 1999. Date of Publication: May 1999.\nAU  - Ames BC\nAU  - de Ruiz E\n"
    "MH  - big toe\nMH  - urate\nAB  - It hurt.\nA lot.\nDO  - http://dx.doi.org/10.1/x\n"
    "PM  - 5 [https://example.org/?term=5]\n\n",
    "BibTeX": '@string{toes = "Toes"}\n@ARTICLE{a1, author = {Ames, BC and\n {de Ruiz}, E},'
    " title = {{G}out in sailors},\n"
    'journal = toes, year = 1999, volume = "4", number = {2}, pages = {11--19}, doi = {10.1/x}, pmid = {5},\n'
    "keywords = {big toe, urate}, note = {one}, note = {two}, abstract = {It hurt.\n A lot.}}\n",
    "Mendeley": '<xml><records><record><ref-type name="Journal Article">0</ref-type><contributors><authors>'
    "<author>Ames, BC</author><author>de Ruiz, E</author></authors></contributors><titles><title><style>Gout </style>"
    "<style>in sailors</style></title></titles><periodical><full-title>Toes</full-title></periodical>"
    "<pages>11-19</pages><volume>4</volume><issue>2</issue><keywords><keyword>big toe</keyword><keyword>urate</keyword>"
    "</keywords><dates><year>1999</year></dates><electronic-resource-num>10.1/x</electronic-resource-num><urls>"
    "<pdf-urls><url>a.pdf</url></pdf-urls></urls><notes>PMID: 5</notes><abstract>It hurt.\x0b&#xD;A lot.</abstract>"
    "</record></records></xml>",
    "table": "PubMed ID,Authors,Title,Source title,Year,Volume,Issue,Page start,Page end,DOI,Author Keywords,Abstract\n"
    '5,Ames BC and de Ruiz E,Gout in sailors,Toes,="1999",4,2,11,19,10.1/x,big toe; urate,It hurt. A lot.\n',
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_the_whole_citation(read, export):
    count = 1 if export == "Mendeley" else 2
    records = read("\n".join([EXPORTS[export]] * count))
    assert [replace(record.article, other_fields=()) for record in records] == [CITATION] * count


def test_enw_records_may_begin_with_their_title_and_lack_a_type(texts):
    content = "%T One\n%0 Book\n%X First.\n\n%T Two\n\n%0 Book\n%T Three\n"
    assert [text for _, *text in texts(content)] == [["One", "First."], ["Two", ""], ["Three", ""]]


@pytest.mark.parametrize(("database", "headings"), [("Ovid MEDLINE(R)", ["Gout/*blood", "Humans"]), ("Embase", [])])
def test_ovid_s_subject_headings_are_mesh_only_in_medline(read, database, headings):
    (record,) = read(f"<1. >\nDB  - {database}\nTI  - Gout\nMH  - *Gout/bl [Blood]\nMH  - Humans\n")
    assert list(map(heading_text, record.article.headings)) == headings


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"Sj{\"o}gren, M\'{e}ni\`ere and Fran\c{c}ois", "Sjögren, Ménière and François"),
        (r"5% of R&D cost $5 to $9, or 5\% of \$9", "5% of R&D cost $5 to $9, or 5% of $9"),
        (r"TNF-$\alpha$ in \textit{E. coli}, p{\textless}0.05 {[}1]", "TNF-α in E. coli, p<0.05 [1]"),
    ],
)
def test_latex_becomes_text(texts, latex, text):
    assert texts(f"@article{{a, title = {{{latex}}}}}") == [("a", text, "")]


@pytest.mark.parametrize(
    ("key", "id"), [("Ames,Jr.2020", "AmesJr.2020"), ('M"uller', "Muller"), ("\n de Ruiz", "de Ruiz")]
)
def test_a_bibtex_key_may_be_any_name(texts, key, id):
    assert texts(f"@ARTICLE{{{key},\ntitle={{Gout}},\n}}") == [(id, "Gout", "")]


def test_a_pmid_is_found_on_any_line_of_a_bibtex_note(texts):
    assert texts("@article{a, title={Gout}, note={Publisher: Foot\nPMID: 5}}") == [("5", "Gout", "")]


def test_a_broken_bibtex_entry_stops_only_itself(read):
    records = read("@article{a,\ntitle={Go{ut},\nyear={1999}}\n@book{\ntitle={Asthma}}\n", "a.bib")
    assert [(record.article.title, "brace" in record.problem) for record in records] == [("", True), ("Asthma", False)]
