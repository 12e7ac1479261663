"""The wheel is all that an installed Medleaf has."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_wheel_tags_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"} == {"medleaf"}
    assert (tmp_path / "site/medleaf/service/static/index.html").is_file()
    assert list((tmp_path / "site/medleaf/store/migrations/versions").glob("*.py"))

    (tmp_path / "one.jsonl").write_text('{"id": "a", "title": "Metformin for type 2 diabetes"}\n', encoding="utf-8")
    # The extras are hidden: tagging must not need them.
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['celery', 'gensim', 'psycopg', 'scipy', 'sklearn']));"
        "from medleaf.cli import app; assert app.__file__.startswith(sys.path[1]); app.main()"
    )
    tagged = subprocess.run(
        [sys.executable, "-c", program, "tag", "one.jsonl", "--format", "jsonl"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert tagged.returncode == 0, tagged.stderr
    assert "Metformin" in [tag["name"] for tag in json.loads(tagged.stdout)["tags"]]


def test_make_run_installs_only_what_serving_needs():
    planned = subprocess.run(
        ["make", "--dry-run", "--always-make", "run"], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert [line.split()[-1] for line in planned.stdout.splitlines() if "pip install" in line] == ["."]


def test_the_image_installs_its_dependencies_before_it_copies_the_source():
    before, after = (CHECKOUT / "Dockerfile").read_text(encoding="utf-8").split("COPY medleaf medleaf")
    assert ".[cluster,train]" in before
    assert all("--no-deps" in line for line in after.splitlines() if "pip install" in line)
