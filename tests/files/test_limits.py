import gzip
import io
import zipfile

import pytest

from medleaf.errors import InputError, TooLargeError
from medleaf.files import limits
from tests.support.exports import HEADER, WRITERS, workbook


def edited_workbook(old, new):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Sheet=[HEADER, (5, "Gout")]))) as book,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as edited,
    ):
        for name in book.namelist():
            edited.writestr(name, book.read(name).replace(old, new, 1))
    return out.getvalue()


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_unpacked_size_is_limited_in_every_format(read, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    content = WRITERS[suffix]([(str(i), "Gout", f"It hurt {i} times. " * 20) for i in range(1, 500)])
    with pytest.raises(TooLargeError, match="unpacks to more than"):
        read(gzip.compress(content), f"a.{suffix}.gz")


def test_a_bomb_is_refused_by_its_ratio(read):
    padding = (b" " * 100_000 + b"\n") * 400
    for bomb in (gzip.compress(b'{"title": "Gout"}\n' + padding), edited_workbook(b"<sheetData>", padding)):
        with pytest.raises(TooLargeError, match="400 times its size"):
            read(bomb)


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "word "),
        ("TY  - JOUR\nAB  - ", "word\n"),
        ("PMID- 1\nAB  - ", "      word\n"),
        ('PMID,Title\n1,"', "word\n"),
        ('{"articles": [\n{"title": "', "word "),
    ],
)
def test_an_endless_record_is_refused(read, monkeypatch, start, repeated):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 300_000)
    with pytest.raises(TooLargeError, match="record or line is over 300,000"):
        read(start + repeated * 150_000)


def test_endless_empty_lines_are_refused(read):
    with pytest.raises(TooLargeError, match="empty lines in a row"):
        read('{"title": "Gout"}' + "\n" * 2_000_000)


@pytest.mark.parametrize("depth", [70, 50_000])
def test_nesting_is_limited(read, depth):
    nested = '{"title": "Gout", "x": ' + "[" * depth + "]" * depth + "}"
    for content in (nested, f"[{nested}]", edited_workbook(b"<sheetData>", b"<a>" * depth)):
        with pytest.raises(TooLargeError, match="nested more than 64 deep"):
            read(content)


def test_a_workbook_s_entities_are_not_expanded(read):
    with pytest.raises(InputError, match="entities are never expanded"):
        read(edited_workbook(b"<worksheet", b'<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'))


def test_a_wrong_stated_sheet_size_loses_no_rows(texts):
    assert texts(edited_workbook(b'ref="A1:C2"', b'ref="A1:A1"')) == [("5", "Gout", "")]


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_workbook_s_cells_are_limited(read, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_CELLS", 20)
    with pytest.raises(TooLargeError, match="over 20 cells"):
        read(WRITERS[suffix]([("5", "Gout", "It hurt.")] * 7))


def test_rows_that_each_run_to_the_end_of_the_file_are_refused(read):
    with pytest.raises(InputError, match="too many quotation marks are unmatched"):
        read("Title,Abstract\n" + 'Gout","toe\n' * 20_000, "a.csv")


def test_a_column_s_name_is_limited(read):
    with pytest.raises(TooLargeError, match="column's name is over 2,000"):
        read(f"{'x' * 2001},Title\n1,Gout\n", "a.csv")
