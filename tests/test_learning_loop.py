"""Nightly runs, the scorecard, `medleaf learn` and a running service together, as users have them."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from medleaf.checkpoints.registry import Registry
from medleaf.settings import Settings
from medleaf.store.database import Database
from medleaf.training.learning.learn import learn
from medleaf.worker.context import Context, promoted_tagger
from medleaf.worker.nightly import run_nightly
from tests.support.corpus import NEVER_IN_TRAINING
from tests.support.learning import heading, new_field, renamed, shuffled
from tests.support.nlm import citation
from tests.support.server import serving, wait_for

pytestmark = pytest.mark.slow

# What `make run` installs has none of these.
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(dict.fromkeys(['celery', 'gensim', 'psycopg', 'scipy', 'sklearn']));"
    "from medleaf.cli import app; app.main()"
)


@pytest.fixture
def context(home, nlm):
    with Database(settings := Settings()) as database:
        yield Context(database, promoted_tagger(settings))


def night(context, nlm, number, articles, *, indexed=True):
    records = [citation(one.id, one if indexed else replace(one, headings=())) for one in articles]
    nlm.publish(f"pubmed26n{number}", records)
    assert run_nightly(context).state == "succeeded"


def test_the_whole_loop(home, nlm, context, tiny_checkpoint):
    first, second = new_field(400, seed=1), new_field(100, seed=2)
    text = {"title": second[0].title, "abstract": second[0].abstract}
    night(context, nlm, 1335, first, indexed=False)
    night(context, nlm, 1336, first)
    with serving(home) as server, ThreadPoolExecutor(2) as pool:
        [before] = server.client.get("/scorecard").json()["models"]
        assert (before["model"], before["scored"]) == (tiny_checkpoint.version, 400)
        assert server.client.get("/scorecard").json()["most_missed"][0]["name"] == NEVER_IN_TRAINING
        stop = threading.Event()

        def tag():
            return server.client.post("/mesh/tag", json=text).raise_for_status().json()

        def load():
            versions = []
            while not stop.wait(0.05):
                versions.append(tag()["model"])
            return [*dict.fromkeys([*versions, tag()["model"]])]

        clients = [pool.submit(load) for _ in range(2)]
        try:
            run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, "learn"], capture_output=True, text=True)
            promoted = Registry(home).current("tagger")
            assert f"Promoted {promoted}. To go back: medleaf models promote {before['model']}" in run.stdout, run
            assert "| descriptors" in run.stdout
            wait_for(lambda: tag()["model"] == promoted, "the service to follow")
        finally:
            stop.set()
        assert [client.result() for client in clients] == [[before["model"], promoted]] * 2
        assert NEVER_IN_TRAINING in [one["name"] for one in tag()["tags"]]

        night(context, nlm, 1337, second, indexed=False)
        night(context, nlm, 1338, second)
        [after] = server.client.get("/scorecard", params={"model": promoted}).json()["models"]
        assert after["scored"] == 100
        assert after["parts"]["descriptors"]["f1"] > before["parts"]["descriptors"]["f1"] + 0.01


@pytest.mark.parametrize(
    "spoil",
    [
        shuffled,
        lambda articles: renamed(articles, {"Asthma": "Pneumonia", "Pneumonia": "Asthma"}),
        lambda articles: [replace(one, headings=(*one.headings, heading("Infections"))) for one in articles],
    ],
    ids=["shuffled", "swapped", "added"],
)
def test_a_night_of_wrong_labels_promotes_nothing(home, nlm, context, tiny_checkpoint, spoil):
    night(context, nlm, 1335, spoil(new_field(400, seed=1)))
    outcome = learn(context.database)
    assert (outcome.promoted, outcome.counts["doubtful"]) == (None, 400)
    assert Registry(home).current("tagger") == tiny_checkpoint.version
