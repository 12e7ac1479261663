import csv
import gzip
import io
import json
import os
import pty
import subprocess
from contextlib import suppress

import openpyxl
import pytest
from typer.testing import CliRunner

from medleaf.article import Article
from medleaf.cli.app import app
from medleaf.errors import InputError
from tests.support.corpus import make_articles
from tests.support.exports import HEADER, WRITERS, delimited, workbook
from tests.support.server import MEDLEAF

pytestmark = pytest.mark.usefixtures("home")

# Without a journal or year, which the tagger also reads and these files do not hold.
ARTICLES = [Article(id=a.id, title=a.title, abstract=a.abstract) for a in make_articles(3, seed=5)]
CITATIONS = [(article.id, article.title, article.abstract) for article in ARTICLES]


def tag(*arguments, input=None):
    return CliRunner().invoke(app, ["tag", *map(str, arguments)], input=input, catch_exceptions=False)


def headings(result):
    return [(line["id"], [tag["ui"] for tag in line["tags"]]) for line in map(json.loads, result.stdout.splitlines())]


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.ris"
    path.write_bytes(WRITERS["ris"](CITATIONS))
    return path


@pytest.fixture
def expected(tiny_tagger):
    tagged = tiny_tagger.tag(ARTICLES)
    assert all(tagged)
    return [(article.id, [tag.ui for tag in tags]) for article, tags in zip(ARTICLES, tagged, strict=True)]


def test_every_format_gets_the_tagger_s_own_tags(tmp_path, expected):
    paths = [tmp_path / f"a.{suffix}" for suffix in WRITERS]
    for path, write in zip(paths, WRITERS.values(), strict=True):
        path.write_bytes(write(CITATIONS))
    assert headings(tag(*paths)) == expected * len(paths)


def test_standard_input_is_read_like_a_file(expected):
    assert headings(tag(input=gzip.compress(WRITERS["nbib"](CITATIONS)))) == expected


def test_a_copyright_notice_changes_no_tag_and_stays_in_the_result():
    id, title, abstract = CITATIONS[0]
    noticed = f"{abstract} Copyright © 2020 The Asthma and Aspirin Society. All rights reserved."
    result = tag(input=WRITERS["ris"]([CITATIONS[0], (id, title, noticed)]))
    plain, with_notice = map(json.loads, result.stdout.splitlines())
    assert (with_notice["tags"], with_notice["abstract"]) == (plain["tags"], noticed)


def test_the_summary_counts_and_names_what_was_not_tagged(export):
    export.write_bytes(WRITERS["ris"]([*CITATIONS, ("blank", "", ""), ("digits", "12345", "")]))
    result = tag(export)
    assert headings(result)[3:] == [("blank", []), ("digits", [])]
    assert result.stderr.startswith("Tagged 3 of 5 records")
    assert result.stderr.splitlines()[1:] == [
        "1 not tagged, as it has no title or abstract: blank",
        "1 not tagged, as its text does not read as English: digits",
    ]


def test_the_options_reach_the_tagger(export):
    line = json.loads(tag(export, "--limit", 2, "--threshold", 0, "--branch", "C", "--explain").stdout.splitlines()[0])
    assert 1 <= len(line["tags"]) <= 2
    assert all(tag["path"][-1]["tree_number"].startswith("C") for tag in line["tags"])
    span = line["tags"][0]["evidence"][0]
    assert line[span["field"]][span["start"] : span["end"]].strip()


def test_headings_and_check_tags_can_be_left_out(export):
    def names(*options):
        lines = tag(export, "--threshold", 0, *options).stdout.splitlines()
        return {tag["name"]: tag["check_tag"] for line in lines for tag in json.loads(line)["tags"]}

    everything = names()
    one, two, *_ = everything
    assert names("--exclude", f"{one}; {two}").keys() == everything.keys() - {one, two}
    assert set(everything.values()) - set(names("--no-check-tags").values()) == {True}
    with pytest.raises(InputError, match="exclude"):
        names("--exclude", "Zzyzx")


def test_a_table_s_columns_can_be_named(tmp_path, expected):
    (table := tmp_path / "a.csv").write_bytes(delimited([("Nr", "Título", "Resumo"), *CITATIONS]).encode("cp1252"))
    columns = "--id-column", "Nr", "--title-column", "Título", "--abstract-column", "Resumo"
    assert headings(tag(table, *columns)) == expected


def test_a_name_that_ends_in_json_gives_one_document(export, expected):
    tag(export, "-o", output := export.with_suffix(".json"))
    assert [record["id"] for record in json.loads(output.read_text())] == [id for id, _ in expected]


def test_a_workbook_keeps_its_other_sheets(tmp_path):
    (book := tmp_path / "a.xlsx").write_bytes(workbook(Notes=[("May",)], A=[HEADER, *CITATIONS]))
    tag(book, "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames == ["Notes", "A"]


def test_the_output_s_suffix_chooses_the_format(export, expected):
    output = export.with_name("Tagged.XLSX")
    assert tag(export, "-o", output).stdout == ""
    header, *rows = openpyxl.load_workbook(output).active.values
    assert [(row[0], row[header.index("mesh_uis")].split("; ")) for row in rows] == expected


def test_csv_has_a_byte_order_mark_in_a_file_and_none_in_a_pipe(export):
    piped = tag(export, "--format", "CSV").stdout_bytes
    tag(export, "-o", export.with_suffix(".csv"))
    assert export.with_suffix(".csv").read_bytes() == b"\xef\xbb\xbf" + piped
    assert [row["id"] for row in csv.DictReader(io.StringIO(piped.decode()))] == [a.id for a in ARTICLES]


def test_a_failure_leaves_existing_files_as_they_were(export):
    bad, output = export.with_name("bad.csv"), export.with_name("out.ris")
    bad.write_text("a,b\n1,2\n")
    output.write_text("earlier")
    before = {path: path.read_bytes() for path in export.parent.iterdir() if path.is_file()}
    with pytest.raises(InputError, match=r"bad\.csv: no column"):
        tag(export, bad, "-o", output)
    with pytest.raises(InputError, match="one of the files to tag"):
        tag(export, "-o", export)
    assert {path: path.read_bytes() for path in export.parent.iterdir() if path.is_file()} == before


@pytest.mark.parametrize(("name", "cause"), [("missing.ris", "No such file"), ("bad.txt", "--encoding")])
@pytest.mark.slow
def test_bad_input_is_one_line_and_a_failing_status(tmp_path, name, cause):
    (tmp_path / "bad.txt").write_bytes(b"Sj\x81gren's syndrome")
    done = subprocess.run([*MEDLEAF, "tag", tmp_path / name], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


@pytest.mark.slow
def test_a_terminal_gets_a_table_and_a_bar_and_no_commands_from_the_file(export, tiny_tagger):
    export.write_bytes(WRITERS["ris"]([("7", "\x1b]0;owned\x07[red]" + ARTICLES[0].title, ARTICLES[0].abstract)]))
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*MEDLEAF, "tag", export], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:  # Linux ends a terminal with EIO
            while chunk := screen.read(4096):
                shown += chunk
    assert process.returncode == 0
    for text in ("Tagging", "[red]", "Tree number", tiny_tagger.tag(ARTICLES[:1])[0][0].name, "Tagged 1 of 1 record "):
        assert text in shown.decode()
    assert b"\x1b]" not in shown
