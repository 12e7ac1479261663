import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from medleaf.service.logs import PrivateFormatter


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples}


@pytest.mark.parametrize(("given", "kept"), [("trace-42.a_b", True), ("two words", False), ("x" * 65, False)])
def test_a_callers_request_id_is_kept_only_if_it_is_plain(client, given, kept):
    answer = client.get("/nowhere", headers={"X-Request-ID": given})
    assert answer.json()["request_id"] == answer.headers["x-request-id"]
    assert (answer.headers["x-request-id"] == given) == kept


def test_an_unexpected_failure_is_a_500_whose_log_has_the_frames_but_not_the_text(client, monkeypatch, caplog):
    def choke(articles, options):
        raise KeyError(articles[0].title)

    monkeypatch.setattr(client.app.state.models.tagger.model, "predict_json", choke)
    caplog.handler.setFormatter(PrivateFormatter())
    caplog.set_level(logging.INFO, "medleaf")
    answer = client.post("/mesh/tag", json={"title": "unpublished finding"})
    assert (answer.status_code, answer.headers["content-type"]) == (500, "application/problem+json")
    assert f"[{answer.json()['request_id']}] POST /mesh/tag 500" in caplog.text
    assert "in choke" in caplog.text
    assert "unpublished" not in caplog.text + answer.text


def test_metrics_count_articles_and_time_requests_by_route(client, text):
    client.post("/mesh/tag", json=text)
    client.post("/mesh/tag", json={})
    client.post("/mesh/tag/batch", json={"documents": [text | {"id": i} for i in range(3)]})
    for name in ("one", "two"):
        client.get(f"/mesh/descriptors/{name}")
        client.request(name.upper(), f"/{name}")
    found = samples(client)
    requests = {key[1:]: count for key, count in found.items() if key[0] == "medleaf_request_duration_seconds_count"}
    assert requests == {
        ("/mesh/tag", "200", "POST"): 1,
        ("/mesh/tag", "422", "POST"): 1,
        ("/mesh/tag/batch", "200", "POST"): 1,
        ("/mesh/descriptors/{ui}", "404", "GET"): 2,
        ("-", "-", "404"): 2,
    }
    assert found["medleaf_articles_tagged_total",] == 4
    assert not [name for name, *_ in found if name.endswith("_created")]
    assert found["medleaf_queue_depth", "tagging"] == 0
