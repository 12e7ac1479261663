"""Citations, each an (id, title, abstract), written in every format that Medleaf reads."""

import csv
import io
import json
import re
import textwrap
from xml.sax.saxutils import escape

import openpyxl
import xlwt

from medleaf.files.results import Result
from medleaf.files.writing import write_results
from medleaf.tagger.prediction import Prediction, SuggestedConcept, SuggestedQualifier, Suggestion, Tag

QUALIFIERS = (
    SuggestedQualifier("Q000188", "drug therapy", 0.8, True),
    SuggestedQualifier("Q000097", "blood", 0.6, False),
)
PREDICTION = Prediction(
    "v1",
    (Tag("D006073", "Gout", 0.91234, True, (), QUALIFIERS), Tag("D015210", "Arthritis, Gouty", 0.5, False, ())),
    (Suggestion("D016454", "Review", 0.7),),
    (SuggestedConcept("C1", "drug A; form--2", 0.6),),
    possible_rct=False,
)
HEADER = ("PMID", "Title", "Abstract")


class Pipe(io.BytesIO):
    """Every writer must work on a stream that cannot seek."""

    def seek(self, *position):
        raise io.UnsupportedOperation


def written(records, format, **options):
    results = (Result(r, Prediction("v1", problem=r.problem) if r.problem else PREDICTION) for r in records)
    write_results(results, format, out := Pipe(), **options)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def old_workbook(**sheets):
    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                sheet.write(y, x, value)
    book.save(out := io.BytesIO())
    return out.getvalue()


def delimited(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def medline(citations):
    def field(tag, text):
        return "\n      ".join(textwrap.wrap(f"{tag:4}- {text}", 40, break_long_words=False, break_on_hyphens=False))

    return "".join(f"PMID- {i}\nOWN - NLM\n{field('TI', t)}\n{field('AB', a)}\n\n" for i, t, a in citations)


def pubmed_xml(citations):
    records = (
        f"<PubmedArticle><MedlineCitation><PMID>{i}</PMID><Article><ArticleTitle>{escape(t)}</ArticleTitle>"
        f"<Abstract><AbstractText>{escape(a)}</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>\n"
        for i, t, a in citations
    )
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{"".join(records)}</PubmedArticleSet>\n'


def endnote_xml(citations):
    records = (
        f"<record><rec-number>{i}</rec-number><titles><title><style>{escape(t)}</style></title></titles>"
        f"<abstract>{escape(a)}</abstract></record>\n"
        for i, t, a in citations
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><xml><records>{"".join(records)}</records></xml>'


def bibtex(citations):
    def latex(text):
        return re.sub(r"[\\{}]", lambda match: r"\textbackslash{}" if match[0] == "\\" else f"\\{match[0]}", text)

    return "".join(f"@article{{{i},\ntitle={{{latex(t)}}},\nabstract={{{latex(a)}}}\n}}\n" for i, t, a in citations)


def _each(template, head=""):
    return lambda rows: head + "".join(template.format(i=i, t=t, a=a, n=n) for n, (i, t, a) in enumerate(rows, 1))


def _objects(citations, abstract):
    return [{"pmid": i, "title": t, abstract: a} for i, t, a in citations]


TEXT_WRITERS = {
    "xml": pubmed_xml,
    "nbib": medline,
    "ris": _each("TY  - JOUR\nID  - {i}\nTI  - {t}\nAB  - {a}\nER  - \n\n"),
    "endnote.xml": endnote_xml,
    "bib": bibtex,
    "enw": _each("%0 Journal Article\n%T {t}\n%M {i}\n%X {a}\n\n"),
    "ciw": _each("PT J\nTI {t}\nAB {a}\nPM {i}\nER\n\n", "FN Clarivate Analytics Web of Science\nVR 1.0\n"),
    "refworks.txt": _each("RT Journal Article\nID {i}\nT1 {t}\nAB {a}\n\n"),
    "cochrane.txt": _each("Record #{n} of 9\nID: {i}\nTI: {t}\nAB: {a}\n\n"),
    "ovid.txt": _each("<{n}>\nUnique Identifier\n  {i}\nTitle\n  {t}\nAbstract\n  {a}\n\n"),
    "ovd": _each("<{n}. >\nVN  - Ovid Technologies\nUI  - {i}\nTI  - {t}\nAB  - {a}\n\n"),
    "csv": lambda rows: delimited([HEADER, *rows]),
    "semicolons.csv": lambda rows: delimited([HEADER, *rows], ";"),
    "tsv": lambda rows: delimited([HEADER, *rows], "\t"),
    "jsonl": lambda rows: "".join(json.dumps(o, ensure_ascii=False) + "\n" for o in _objects(rows, "abstract")),
    "json": lambda rows: json.dumps({"articles": _objects(rows, "abstractText")}, ensure_ascii=False),
    "list.json": lambda rows: json.dumps(_objects(rows, "Abstract"), indent=2, ensure_ascii=False),
}
WRITERS = {suffix: lambda rows, write=write: write(rows).encode() for suffix, write in TEXT_WRITERS.items()}
WRITERS["xlsx"] = lambda rows: workbook(Sheet=[HEADER, *rows])
WRITERS["xls"] = lambda rows: old_workbook(Sheet=[HEADER, *rows])
