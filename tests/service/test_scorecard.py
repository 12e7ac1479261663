"""The scorecard in the API, /metrics and the command line. Another connection writes it, as a nightly run does."""

import json
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from medleaf.checkpoints.registry import Registry
from medleaf.cli.app import app
from medleaf.settings import Settings
from medleaf.store.database import Database
from tests.support.citations import DAY
from tests.support.scorecard import score, simple

VERSIONS = [f"tagger-2025010{day}-0000-aaaaaa" for day in range(1, 8)]


@pytest.fixture
def fill(home):
    def fill():
        with Database(Settings(home=home)) as database, database.writing() as connection:
            for number, model in enumerate(VERSIONS):
                pair = simple(
                    number, true="Asthma Child", given="Asthma" if number == 6 else "Asthma Mice", model=model
                )
                score(connection, [pair], night=DAY + timedelta(number))
            unverified = simple(9, true="Asthma", given="", model="tagger-20990101-0000-aaaaaa")
            score(connection, [unverified], night=DAY + timedelta(9))

    return fill


def series(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families if "scorecard" in family.name for sample in family.samples]
    return {(one.name.removeprefix("medleaf_scorecard_"), *sorted(one.labels.values())): one.value for one in samples}


def test_the_api_and_metrics_follow_the_database(client, fill):
    empty = client.get("/scorecard").json()
    assert (empty["nights"], empty["total"]["parts"]["descriptors"]["f1"]) == ([], None)
    assert series(client) == {("articles_total", outcome): 0 for outcome in ("scored", "learned", "unverified")}
    fill()

    card = client.get("/scorecard", params={"since": "2026-03-07", "model": VERSIONS[6]}).json()
    assert [(one["night"], one["parts"]["descriptors"]["f1"]) for one in card["nights"]] == [("2026-03-07", 0.6667)]
    assert card["most_missed"] == [{"ui": "Child", "name": "Child", "missed": 1, "wrong": 0, "right": 0}]
    for bad in ("since=yesterday", "since=2026-03-07&until=2026-03-06", "model=%00", "night=1"):
        assert client.get(f"/scorecard?{bad}").status_code == 422

    found = series(client)
    assert (found["articles_total", "scored"], found["articles_total", "unverified"]) == (7, 1)
    assert (found["last_night_precision", "descriptors"], found["last_night_recall", "descriptors"]) == (1, 0.5)
    f1 = {key[1:]: value for key, value in found.items() if key[0] == "f1"}
    assert f1 == {("descriptors", model): 0.6667 if model == VERSIONS[6] else 0.5 for model in VERSIONS[2:]}


def test_the_api_knows_the_starter_by_that_name_as_the_command_does(client, home):
    version = Registry(home).open("tagger", "starter").version
    with Database(Settings(home=home)) as database, database.writing() as connection:
        score(connection, [simple(1, true="Asthma", given="Asthma", model=version)])
    assert [one["model"] for one in client.get("/scorecard?model=starter").json()["models"]] == [version]


def test_the_command_prints_the_same_figures(client, fill):
    def run(*arguments):
        return CliRunner().invoke(app, ["scorecard", *arguments], catch_exceptions=False).stdout

    assert run().startswith("Nothing is scored yet")
    fill()
    assert json.loads(run("--json", "--until", "2026-03-02")) == client.get("/scorecard?until=2026-03-02").json()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in run().splitlines()]
    assert ["descriptors", "7", "0.538", "0.500", "0.518"] in rows
    assert ["2026-03-07", "1", "1.000", "0.500", "0.667", "", "", "", ""] in rows
    assert ["Mice", "Mice", "0", "6", "0"] in rows
    assert run("--model", "starter").startswith("Nothing was scored for that version")
