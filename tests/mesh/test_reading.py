import zipfile
from pathlib import Path

import pytest

from medleaf.errors import InputError
from medleaf.mesh.reading import edition_year, read_edition, read_records
from medleaf.mesh.records import Descriptor
from tests.support.corpus import DESCRIPTORS, write_mesh_xml, write_pubmed_xml

NAMES = ["desc2024.xml", "desc2024.gz", "desc2024.zip"]


def read_descriptors(path):
    return [record for record in read_records(path) if isinstance(record, Descriptor)]


def write_file(path):
    content = write_mesh_xml(path).read_bytes()
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in (("README", b"."), ("__MACOSX/._desc.xml", b"."), ("desc.xml", content)):
                archive.writestr(name, member)
    return path


@pytest.mark.parametrize("name", NAMES)
def test_plain_gzipped_and_zipped_files_read_alike(tmp_path, name):
    assert read_descriptors(write_file(tmp_path / name)) == DESCRIPTORS


def test_a_file_that_a_browser_unpacked_but_left_named_gz_is_read(tmp_path):
    path = write_mesh_xml(tmp_path / "desc2024.xml").rename(tmp_path / "desc2024.gz")
    assert read_descriptors(path) == DESCRIPTORS


def test_nlms_complete_records_give_their_own_fields_only(data_dir):
    by_ui = {one.ui: one for one in read_descriptors(data_dir / "mesh" / "desc-samples.xml")}
    assert by_ui["D000001"].name == "Calcimycin"
    assert "A-23187" in by_ui["D000001"].terms
    assert "Anti-Bacterial Agents" not in by_ui["D000001"].terms
    assert by_ui["D005260"].tree_numbers == ()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("end", [20, -200])
def test_a_cut_file_is_refused(tmp_path, name, end):
    path = write_file(tmp_path / name)
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match="may be cut short"):
        read_edition([path])


def test_descriptors_of_two_editions_are_refused(tmp_path):
    with pytest.raises(InputError, match="MeSH 2025 and 2026: give one edition"):
        read_edition([write_file(tmp_path / "desc2026.zip"), write_file(tmp_path / "desc2025.gz")])


def test_nlms_supplementary_records_map_to_headings_without_their_stars(data_dir):
    records = list(read_records(data_dir / "mesh" / "supp-samples.xml"))
    assert any(record.terms for record in records)
    assert {ui[0] for record in records for ui in record.descriptors} == {"D"}


def test_tables_add_frequencies_and_the_names_of_other_editions(tmp_path):
    (tmp_path / "counts.tsv").write_text("\ufeffUI\t pubmed_records\r\nD001249\t150000\r\n  \r\nD999999\t5\r\n")
    (tmp_path / "changes.tsv").write_text(
        "year\tui\told_name\tnew_name\n2026\tD001249\tAsthma\tWheezing Disease\n2023\tD001241\tASA\tAspirin\n"
    )
    mesh = read_edition(
        [tmp_path / "changes.tsv", write_mesh_xml(tmp_path / "desc2024.gz"), tmp_path / "counts.tsv"]
    ).mesh
    asthma = mesh.resolve("wheezing disease")
    assert (asthma.name, asthma.newer_name, asthma.frequency) == ("Asthma", "Wheezing Disease", 150_000)
    assert (mesh.resolve("ASA").name, mesh.resolve("ASA").newer_name) == ("Aspirin", "")
    assert [one.name for one in mesh.qualifiers] == ["drug therapy", "therapeutic use", "therapy"]


@pytest.mark.parametrize(
    ("table", "cause"), [("ui,count\n", "neither MeSH XML"), ("ui\tpubmed_records\nD001249\tmany\n", "whole number")]
)
def test_a_table_that_cannot_be_used_is_refused(tmp_path, table, cause):
    (tmp_path / "counts.tsv").write_text(table)
    with pytest.raises(InputError, match=cause):
        read_edition([write_mesh_xml(tmp_path / "desc2024.gz"), tmp_path / "counts.tsv"])


def test_other_xml_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not MeSH XML"):
        read_descriptors(write_pubmed_xml(tmp_path / "articles.xml", []))


@pytest.mark.parametrize(("name", "year"), [("desc2026.gz", 2026), ("desc2019 (1).xml", 2019), ("mesh.xml", None)])
def test_the_year_comes_from_the_name(name, year):
    assert edition_year(Path(name)) == year
