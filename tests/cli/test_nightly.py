"""`medleaf nightly`, `retag`, `export`, `migrate` and `download`."""

import json
import subprocess

import pytest

from medleaf.article import Article
from medleaf.pubmed.xml import read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip
from tests.support.corpus import make_articles
from tests.support.nlm import article_set, citation, write_update_file
from tests.support.server import MEDLEAF, environment

pytestmark = pytest.mark.slow


def medleaf(home, *arguments, **settings):
    return subprocess.run([*MEDLEAF, *arguments], env=environment(home, **settings), capture_output=True, text=True)


def test_a_night_from_a_local_folder_and_one_that_fails(home, tmp_path):
    folder = tmp_path / "updatefiles"
    write_update_file(folder, "pubmed26n1335", [citation(n, text) for n, text in enumerate(make_articles(3, 1))])
    good = medleaf(home, "nightly", pubmed_url=folder)
    assert good.returncode == 0
    assert good.stdout.startswith("Run 1 succeeded. Files applied: 1. Records: 3 new, 0 changed")
    assert medleaf(home, "retag").stdout.startswith("Tagged 0 articles again with tagger-")
    assert [json.loads(line)["id"] for line in medleaf(home, "export").stdout.splitlines()] == ["2", "1", "0"]
    search = ["--by", "nlm", "--any", "Humans", "--any", "Mice", "--not", "Ibuprofen", "--until", "2026-01-05"]
    assert medleaf(home, "export", *search, "-o", tmp_path / "all.ris").stderr == "Exported 3 articles.\n"
    assert (tmp_path / "all.ris").read_text(encoding="utf-8").count("TY  - JOUR") == 3

    write_update_file(folder, "pubmed26n1336", [])
    (folder / "pubmed26n1336.xml.gz").write_text("half")
    bad = medleaf(home, "nightly", pubmed_url=folder)
    assert bad.returncode == 1
    assert bad.stderr.splitlines()[-1].startswith("medleaf: pubmed26n1336.xml.gz: its checksum is")


def test_migrate(tmp_path):
    assert medleaf(tmp_path, "migrate").returncode == 0
    assert (tmp_path / "medleaf.db").is_file()


def test_download_pubmed(nlm, tmp_path):
    nlm.pages["/eutils/esearch.fcgi"] = b'{"esearchresult": {"count": "2", "idlist": ["1", "2"]}}'
    nlm.pages["/eutils/efetch.fcgi"] = article_set([citation(2, Article(title="Two"))])
    command = ["download", "pubmed", "trial[pt] & more", "--output", path := tmp_path / "trials.xml.gz"]
    done = medleaf(tmp_path, *command)
    assert (done.returncode, done.stdout) == (0, f"{path}\n")
    assert "did not send 1: 1" in done.stderr
    assert nlm.requests[0].fields["term"] == "trial[pt] & more"
    with open_maybe_gzip(path) as stream:
        assert [record.pmid for record in read_pubmed_xml(stream)] == [2]
    assert "--overwrite" in medleaf(tmp_path, *command).stderr
