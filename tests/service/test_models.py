import gc
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from medleaf import Tagger
from medleaf.checkpoints.checkpoint import FORMAT, MANIFEST
from medleaf.checkpoints.registry import Registry
from medleaf.service import models
from medleaf.settings import Settings
from tests.support.server import wait_for


def point_at(folder):
    """Promote with no check, as when a version is damaged afterwards or promoted by a later release."""
    draft = folder.with_name("draft")
    draft.write_text(folder.name)
    draft.replace(folder.with_name("current-tagger"))


def cut_weights(folder):
    weights = next(folder.glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:100])


def raise_format(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT + 1}))


def test_a_promotion_drops_no_request_and_each_answer_is_its_models(client, home, tiny_tagger, second_folder, text):
    taggers = {tiny_tagger.version: tiny_tagger, second_folder.name: Tagger.load(second_folder.name)}
    answers, stop = [], threading.Event()

    def ask():
        while not stop.is_set():
            answers.append(client.post("/mesh/tag", json=text).json())

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask) for _ in range(4)]
        try:
            wait_for(lambda: answers, "a first answer")
            registry = Registry(home)
            registry.promote(registry.open("tagger", second_folder.name))
            wait_for(lambda: answers[-1].get("model") == second_folder.name, "the new model")
        finally:
            stop.set()
    assert not any(asker.exception() for asker in askers)
    assert {answer.get("model") for answer in answers} == set(taggers)
    expected = {name: {tag.ui: tag.score for tag in tagger.tag_text(**text)} for name, tagger in taggers.items()}
    for answer in answers:
        assert {tag["ui"]: tag["score"] for tag in answer["tags"]} == pytest.approx(expected[answer["model"]], abs=1e-3)
    listed = client.get("/models").json()
    assert listed["serving"]["tagger"] == second_folder.name
    assert [item["version"] for item in listed["items"] if item["current"] and item["kind"] == "tagger"] == [
        second_folder.name
    ]


def test_a_replaced_model_is_let_go_with_no_help_from_the_collector(client, second_folder, text):
    first = weakref.ref(client.app.state.models.tagger.model.mesh)
    gc.disable()
    try:
        client.post("/mesh/tag", json=text | {"explain": True})
        client.post("/mesh/tag/batch", json={"documents": [text | {"id": n} for n in range(100)]})
        client.get("/mesh/descriptors?q=a")
        client.get("/mesh/descriptors/D0")
        point_at(second_folder)
        wait_for(lambda: first() is None, "the old model to be freed", seconds=30)
    finally:
        gc.enable()


def test_loading_sets_off_no_full_collection_and_leaves_the_collector_as_it_was(home, monkeypatch):
    def load(checkpoint, device):
        before = gc.get_stats()[2]["collections"]
        objects = [[] for _ in range(len(gc.get_objects()) + 200_000)]
        during.append(gc.get_stats()[2]["collections"] - before)
        del objects
        return Tagger(checkpoint, device)

    during, thresholds = [], gc.get_threshold()
    monkeypatch.setattr(models, "Tagger", load)
    models.Models(Settings(home=home)).refresh()
    assert (during, gc.get_threshold()) == ([0], thresholds)


@pytest.mark.parametrize(("spoil", "cause"), [(cut_weights, "is damaged"), (raise_format, "has format")])
def test_an_unsound_version_is_refused_by_name_while_the_current_one_serves(
    client, tiny_tagger, second_folder, text, spoil, cause
):
    spoil(second_folder)
    point_at(second_folder)
    refusal = wait_for(lambda: client.get("/models").json()["refused"].get("tagger"), "the refusal")
    assert f"{second_folder.name} {cause}" in refusal
    assert client.post("/mesh/tag", json=text).json()["model"] == tiny_tagger.version
    assert client.get("/ready").status_code == 200


def test_a_service_that_starts_on_a_damaged_version_says_so_and_recovers_once_it_is_mended(
    start, second_folder, text, monkeypatch
):
    monkeypatch.setattr(models, "RETRY_SECONDS", 0)
    point_at(second_folder)
    weights = next(second_folder.glob("*.safetensors"))
    aside = weights.rename(second_folder / "aside")
    client = start()
    assert (client.get("/health").status_code, client.get("/ready").status_code) == (200, 503)
    refused = client.post("/mesh/tag", json=text)
    assert (refused.status_code, f"{second_folder.name} is damaged" in refused.json()["detail"]) == (503, True)

    aside.rename(weights)
    wait_for(lambda: client.get("/ready").status_code == 200, "the mended model")
    assert client.post("/mesh/tag", json=text).json()["model"] == second_folder.name
