import io
import tempfile
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table

from medleaf.files.readers.columns import RESULT_COLUMNS
from medleaf.files.source import Summary
from tests.support.exports import HEADER, old_workbook, workbook, written


@pytest.fixture
def tagged(read):
    def tagged(content):
        records = read(content, "a.xlsx", summary=(summary := Summary()))
        return written(records, "xlsx", workbook=summary.workbook)

    return tagged


def opened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


@pytest.fixture
def review():
    rows = [("My review",), HEADER, (5, "Gout", "It hurt."), (), (6, None, None), (7, "Asthma", None)]
    book = opened(workbook(Notes=[("Found", 3)], A=rows, B=[("Title", "mesh_headings"), ("Acne", "mine")]))
    book["A"]["B3"].hyperlink = "https://example.org/5"
    book["A"].auto_filter.ref = "A2:C6"
    book["B"].add_table(Table(displayName="More", ref="A1:B2"))
    book["Notes"]["C1"] = "=B1*2"
    (chart := BarChart()).add_data(Reference(book["Notes"], 2, 1))
    book["Notes"].add_chart(chart)
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_results_are_added_beside_their_rows_and_the_rest_is_untouched(tagged, review):
    book = opened(result := tagged(review))
    title, header, *rows = book["A"].values
    assert (title[0], header) == ("My review", (*HEADER, *RESULT_COLUMNS))
    assert [(row[0], row[4] or row[-1]) for row in rows] == [
        (5, "Gout"),
        (None, None),
        (6, "it has no title or abstract"),
        (7, "Gout"),
    ]
    assert book["A"]["B3"].hyperlink.target == "https://example.org/5"
    assert [row[1:3] for row in book["B"].values] == [
        ("mesh_headings (yours)", "mesh_headings"),
        ("mine", "Gout; Arthritis, Gouty"),
    ]
    with zipfile.ZipFile(io.BytesIO(review)) as before, zipfile.ZipFile(io.BytesIO(result)) as after:
        changed = {part for part in before.namelist() if before.read(part) != after.read(part)}
    assert changed == {"xl/worksheets/sheet2.xml", "xl/worksheets/sheet3.xml", "xl/tables/table1.xml"}


def test_sorting_a_filter_or_table_moves_the_results_too(tagged, review):
    book = opened(tagged(review))
    table = book["B"].tables["More"]
    assert (book["A"].auto_filter.ref, table.ref) == ("A2:M6", "A1:L2")
    assert table.column_names == list(next(book["B"].values))


def test_tagging_a_workbook_again_adds_nothing(tagged, review):
    once = tagged(review)
    assert [list(sheet.values) for sheet in opened(tagged(once))] == [list(sheet.values) for sheet in opened(once)]


def test_an_old_workbook_is_read_without_a_temporary_file(texts, monkeypatch, tmp_path):
    content = old_workbook(A=[HEADER, (5, "<r>Gout</r>", "It\x0bhurt.")])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert texts(content) == [("5", "<r>Gout</r>", "It hurt.")]


def test_an_old_workbook_keeps_its_other_sheets(tagged):
    book = opened(tagged(old_workbook(Notes=[("=not a formula", 1.5)], A=[HEADER, (5, "Gout", "")])))
    assert (list(book["Notes"].values), book["Notes"]["A1"].data_type) == ([("=not a formula", 1.5)], "s")
    assert [cell.value for cell in book["A"][2][:5]] == [5, "Gout", None, "Gout; Arthritis, Gouty", "Gout"]
