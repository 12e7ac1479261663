import subprocess
import sys

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from medleaf.checkpoints.registry import Registry
from medleaf.cli.app import app
from medleaf.errors import InputError
from medleaf.service.app import create_app
from medleaf.settings import Settings
from medleaf.store.articles import Stored, write_articles
from medleaf.store.database import Database
from medleaf.tagger.prediction import Prediction
from tests.support.citations import cite, tag
from tests.support.corpus import write_mesh_xml
from tests.support.editions import DESCRIPTORS_2025
from tests.support.server import wait_for


def medleaf(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def edition(tmp_path):
    return write_mesh_xml(tmp_path / "desc2025.gz", DESCRIPTORS_2025)


@pytest.mark.slow
def test_the_report_lists_each_change_and_needs_no_training_extra(home, tiny_checkpoint, edition):
    program = "import sys; sys.modules.update(dict.fromkeys(['gensim', 'scipy', 'sklearn']));"
    program += "from medleaf.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "mesh", "upgrade", edition], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[: lines.index("")] == [
        "heading added: D000082 Acetaminophen",
        "heading added: D000090001 Zorbafen",
        "heading added: D000090002 Pneumonitis",
        "heading renamed: D001249 Asthma, to Wheezing Disease",
        "heading moved: D006973 Hypertension, from C14.907.489 to C19.907",
        "heading replaced: D011014 Pneumonia, by D000090002 Pneumonitis",
        "heading replaced: D011878 Radiotherapy, by D013812 Therapeutics",
        "heading removed: D013629 Tamoxifen",
        "publication type renamed: D016449 Randomized Controlled Trial, to Randomized Trial",
        "supplementary concept replaced: C000001 zorbafen, by D000090001 Zorbafen",
    ]
    assert lines[-2].endswith(f"Until it is promoted, {tiny_checkpoint.version} stays in use.")
    assert done.stderr.endswith(f"To use it: medleaf models promote {lines[-1]}\n")
    assert Registry(home).open("tagger", lines[-1]).manifest.data["mesh_year"] == 2025
    assert Registry(home).current("tagger") == tiny_checkpoint.version


def test_a_running_service_and_exports_follow_an_upgrade_and_the_way_back(home, tiny_checkpoint, edition):
    tags = tag("D001249", "Asthma"), tag("D013629", "Tamoxifen")
    with Database(Settings(home=home)) as database, database.writing() as connection:
        write_articles(connection, {1: Stored(cite(1, "Stored in 2024"), Prediction(tiny_checkpoint.version, tags))})
    with TestClient(create_app(Settings(home=home)), base_url="http://localhost") as client:

        def serves(year):
            return client.get("/mesh/descriptors", params={"q": "a"}).json()["mesh_year"] == year

        assert client.get("/articles", params={"mesh": "Wheezing Disease"}).status_code == 404
        assert f"medleaf models promote {tiny_checkpoint.version}" in medleaf("mesh", "upgrade", edition, "--promote")
        wait_for(lambda: serves(2025), "the new edition")
        for name in ("Asthma", "Wheezing Disease", "Tamoxifen"):
            [found] = client.get("/articles", params={"mesh": name}).json()["items"]
            assert [one["name"] for one in found["tags"]] == ["Asthma", "Tamoxifen"]
            assert "Stored in 2024" in medleaf("export", "--mesh", name)
        medleaf("models", "promote", tiny_checkpoint.version)
        wait_for(lambda: serves(2024), "the old edition")


def test_an_older_file_beside_the_descriptors_is_refused(home, edition, tmp_path):
    record = "<QualifierUI>Q000628</QualifierUI><QualifierName><String>therapy</String></QualifierName>"
    (tmp_path / "qual2019.xml").write_text(f"<Set><QualifierRecord>{record}</QualifierRecord></Set>")
    with pytest.raises(InputError, match="MeSH 2019 is older than the MeSH 2024"):
        medleaf("mesh", "upgrade", edition, tmp_path / "qual2019.xml")
