import gzip
import io
import tarfile
from datetime import UTC, datetime

import pytest

from medleaf.errors import UpstreamError
from medleaf.mesh.reading import edition_year, read_records
from medleaf.pubmed import transfer
from medleaf.pubmed.downloads import download_mesh, download_openi
from medleaf.settings import Settings
from tests.support.nlm import ERROR_PAGE, Reply

YEAR = datetime.now(UTC).year
CURRENT = "/mesh/MESH_FILES/xmlmesh/desc{}.gz".format
XML = b"""<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D1</DescriptorUI>
<DescriptorName><String>Leaves</String></DescriptorName></DescriptorRecord></DescriptorRecordSet>"""
PACKED = gzip.compress(XML)


def archive(name):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo(name))
    return packed.getvalue()


@pytest.mark.parametrize("year", [YEAR - 1, YEAR, YEAR + 1])
def test_the_current_edition_is_found_and_keeps_its_year(nlm, tmp_path, year):
    nlm.pages |= {CURRENT(YEAR + 1): ERROR_PAGE, CURRENT(year - 1): PACKED} | {CURRENT(year): PACKED}
    [path] = download_mesh(Settings(), tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == [path]
    assert edition_year(path) == year
    assert next(read_records(path)).name == "Leaves"


@pytest.mark.parametrize(("name", "body"), [("desc2020.gz", PACKED), ("desc2020.xml", XML)], ids=["gz", "xml"])
def test_an_earlier_edition_is_found_where_it_moved(nlm, tmp_path, name, body):
    nlm.pages[f"/mesh/2020/xmlmesh/{name}"] = body
    assert download_mesh(Settings(), tmp_path, 2020) == [tmp_path / name]
    with pytest.raises(UpstreamError, match="desc2019"):
        download_mesh(Settings(), tmp_path, 2019)


def test_the_editions_up_to_2010_share_a_folder(nlm, tmp_path):
    nlm.pages["/mesh/1999-2010/xmlmesh/desc2010.xml"] = XML
    assert download_mesh(Settings(), tmp_path, 2010) == [tmp_path / "desc2010.xml"]


def test_qualifiers_and_concepts_come_from_the_same_edition(nlm, tmp_path, caplog):
    nlm.pages |= {CURRENT(YEAR): PACKED, CURRENT(YEAR - 1).replace("desc", "supp"): PACKED}
    nlm.pages[f"/mesh/MESH_FILES/xmlmesh/qual{YEAR}.xml"] = XML.replace(b"Descriptor", b"Qualifier")
    assert [path.name for path in download_mesh(Settings(), tmp_path)] == [f"desc{YEAR}.gz", f"qual{YEAR}.xml"]
    assert f"no supp{YEAR}" in caplog.text
    nlm.pages[CURRENT(YEAR).replace("desc", "supp")] = gzip.compress(XML.replace(b"Descriptor", b"Supplemental"))
    assert download_mesh(Settings(), tmp_path)[2].name == f"supp{YEAR}.gz"


@pytest.mark.parametrize("fault", [Reply(b"", 503), Reply(PACKED, cut=True), PACKED[:-9]], ids=["503", "cut", "short"])
def test_a_failure_gives_neither_an_older_edition_nor_a_broken_file(nlm, tmp_path, fault):
    nlm.pages |= {CURRENT(YEAR): fault, CURRENT(YEAR - 1): PACKED}
    with pytest.raises(UpstreamError):
        download_mesh(Settings(), tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == []


def test_the_reports_are_fetched_again_after_a_cut(nlm, tmp_path):
    nlm.pages["/reports.tgz"] = reports = archive("ecgen-radiology/1.xml")
    nlm.faults["/reports.tgz"].append(Reply(reports, cut=True))
    assert download_openi(Settings(), tmp_path).read_bytes() == reports


@pytest.mark.parametrize("replaced", [False, True])
def test_a_download_that_is_cut_resumes_unless_the_file_was_replaced(nlm, tmp_path, replaced):
    reports = archive("ecgen-radiology/1.xml")
    newer = archive("ecgen-radiology/newer.xml") if replaced else reports
    nlm.faults["/reports.tgz"].extend([Reply(reports, cut=True, etag='"1"')] * 4)
    nlm.pages["/reports.tgz"] = Reply(newer, etag='"2"' if replaced else '"1"')
    assert download_openi(Settings(), tmp_path).read_bytes() == newer


@pytest.mark.parametrize("body", [ERROR_PAGE, b"", archive("sorry.txt")], ids=["page", "empty", "other"])
def test_what_is_not_the_reports_replaces_nothing(nlm, tmp_path, body):
    (path := tmp_path / "NLMCXR_reports.tgz").write_text("old")
    nlm.pages["/reports.tgz"] = body
    with pytest.raises(UpstreamError, match="NLMCXR_reports"):
        download_openi(Settings(), tmp_path)
    assert path.read_text() == "old"


def test_an_endless_download_is_cut_off(nlm, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_FILE_BYTES", 1 << 20)
    nlm.pages["/reports.tgz"] = bytes(2 << 20)
    with pytest.raises(UpstreamError, match="over 1 MB"):
        download_openi(Settings(), tmp_path)
