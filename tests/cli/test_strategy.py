import json

import pytest
from typer.testing import CliRunner

from medleaf.cli.app import app
from medleaf.errors import InputError

pytestmark = pytest.mark.usefixtures("home")

TABLE = "id,title\na,Aspirin for asthma\nb,Asthma in children\n"


def strategy(*arguments, input=None):
    return CliRunner().invoke(app, ["strategy", *map(str, arguments)], input=input, catch_exceptions=False).stdout


def test_it_prints_the_three_queries_and_writes_the_grid(tmp_path):
    (seeds := tmp_path / "seeds.csv").write_text(TABLE)
    report = strategy(seeds, "--grid", tmp_path / "grid.tsv")
    answer = json.loads(strategy("-", "--json", input=TABLE))
    assert all(query and f"\n{query}\n" in report for query in answer["queries"].values())
    assert "finds 2 of 2 seeds" in report
    assert (tmp_path / "grid.tsv").read_text("utf-8-sig").startswith("Heading\tSeeds\ta\tb")


def test_the_grid_never_replaces_the_seeds(tmp_path):
    (seeds := tmp_path / "seeds.csv").write_text(TABLE)
    with pytest.raises(InputError, match="is the file of seeds"):
        strategy(seeds, "--grid", seeds)
    assert seeds.read_text() == TABLE
