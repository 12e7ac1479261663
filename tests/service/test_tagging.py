import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.service.routes.tagging_schemas import MAX_DOCUMENTS, BatchAnswer, TagAnswer
from medleaf.tagger.tags import TagOptions
from tests.support.nlm import ERROR_PAGE, article_set, citation

EFETCH = "/eutils/efetch.fcgi"


def scores(tags):
    return {tag["ui"]: tag["score"] for tag in tags}


@pytest.mark.parametrize(
    "options", [{}, {"limit": 1}, {"threshold": 0.05}, {"branches": ["c"]}, {"exclude": ["Humans"]}, {"explain": True}]
)
def test_the_answer_is_the_librarys_and_fits_the_schema(client, tiny_tagger, text, options):
    answer = client.post("/mesh/tag", json=text | options)
    expected = tiny_tagger.predict([Article(**text)], TagOptions(**options))[0].as_dict()
    assert expected["tags"]
    assert answer.json() == {
        "mesh_year": tiny_tagger.mesh.year,
        "threshold": options.get("threshold", tiny_tagger.threshold),
        **expected,
    }
    TypeAdapter(TagAnswer).validate_json(answer.content, strict=True)
    in_batch = client.post("/mesh/tag/batch", json={"documents": [text | {"id": 1}], **options})
    assert in_batch.json()["results"] == [{"id": 1, **expected}]


def test_evidence_counts_characters_of_the_text_as_sent(client, text):
    def words_behind(abstract):
        tags = client.post("/mesh/tag", json={"abstract": abstract, "explain": True}).json()["tags"]
        return [abstract[span["start"] : span["end"]] for span in tags[0]["evidence"]]

    assert words_behind(" \r\n\0🙂 " + text["abstract"]) == words_behind(text["abstract"]) != []


def test_null_stands_for_a_field_left_out(client, text):
    nulls = dict.fromkeys(["abstract", "pmid", "limit", "threshold", "branches"])
    title = {"title": text["title"]}
    assert client.post("/mesh/tag", json=title | nulls).json() == client.post("/mesh/tag", json=title).json()


def test_a_batch_keeps_order_and_ids_and_gives_each_document_its_own_tags(client, tiny_tagger, articles):
    ids = ["007", 7, "", "same", "same", 'a "quoted" ü']
    documents = [{"id": id, "title": a.title, "abstract": a.abstract} for id, a in zip(ids, articles, strict=False)]
    answer = client.post("/mesh/tag/batch", json={"documents": [*documents, {"id": "blank"}]})
    *results, blank = answer.json()["results"]
    assert [result["id"] for result in results] == ids
    assert (blank["id"], blank["tags"], "problem" in blank, "problem" in results[0]) == ("blank", [], True, False)
    for result, article in zip(results, articles, strict=False):
        alone = tiny_tagger.tag_text(article.title, article.abstract)
        assert scores(result["tags"]) == pytest.approx({tag.ui: tag.score for tag in alone}, abs=1e-3)
    assert BatchAnswer.model_validate_json(answer.content, strict=True).model == tiny_tagger.version


@pytest.mark.parametrize("count", [0, MAX_DOCUMENTS])
def test_a_batch_may_be_empty_or_full(client, text, count):
    documents = [{"id": i, "title": text["title"]} for i in range(count)]
    assert len(client.post("/mesh/tag/batch", json={"documents": documents}).json()["results"]) == count


def test_a_bad_request_names_its_field(client):
    long = "x" * MAX_TEXT_CHARS
    for path, body, status, cause in [
        ("tag", {}, 422, "give a title, an abstract or a pmid"),
        ("tag", {"title": " \n"}, 422, "give a title, an abstract or a pmid"),
        ("tag", {"title": "a", "pmid": 1}, 422, "not both"),
        ("tag", {"title": "a", "abstarct": "b"}, 422, "abstarct: Extra inputs"),
        ("tag", {"title": ["a"]}, 422, "title: "),
        ("tag", {"pmid": True}, 422, "pmid: "),
        ("tag", {"pmid": "PMC12"}, 422, "pmid: "),
        ("tag", {"title": "a", "threshold": 50}, 422, "threshold: "),
        ("tag", {"title": "a", "limit": 0}, 422, "limit: "),
        ("tag", {"title": "a", "branches": ["Diseases"]}, 422, "branches: "),
        ("tag", {"title": "a", "abstract": long}, 413, "the limit is 100,000"),
        ("tag/batch", {"documents": [{"id": 1}, {"title": "a"}]}, 422, "documents[1].id: Field required"),
        ("tag/batch", {"documents": [{"id": 1.5}]}, 422, "documents[0].id: should be an integer"),
        ("tag/batch", {"documents": [{"id": 1}, {"id": 2, "title": "a", "abstract": long}]}, 413, "documents[1]: "),
        ("tag/batch", {"documents": [{"id": 1}] * (MAX_DOCUMENTS + 1)}, 422, "at most 256"),
    ]:
        answer = client.post(f"/mesh/{path}", json=body)
        assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), cause
        assert cause in answer.json()["detail"]
    assert client.post("/mesh/tag", json={"abstract": long}).status_code == 200


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(noise=st.text(max_size=40))
def test_any_text_gets_an_answer_with_spans_inside_it(client, text, noise):
    sent = {"title": noise, "abstract": noise + " " + text["abstract"]}
    for tag in client.post("/mesh/tag", json=sent | {"explain": True}).json()["tags"]:
        assert all(0 <= span["start"] < span["end"] <= len(sent[span["field"]]) for span in tag["evidence"])


@pytest.mark.parametrize("pmid", [123, "123"])
def test_a_pmid_is_fetched_and_its_text_comes_back_with_the_tags(nlm, start, articles, text, pmid):
    nlm.pages[EFETCH] = article_set([citation(123, articles[0])])
    client = start()
    answer = client.post("/mesh/tag", json={"pmid": pmid, "explain": True}).json()
    record = text | {"journal": articles[0].journal, "explain": True}
    assert answer == client.post("/mesh/tag", json=record).json() | text | {"pmid": 123}
    assert [request.fields["id"] for request in nlm.requests] == ["123"]


@pytest.mark.parametrize(("reply", "status"), [(article_set([]), 404), (ERROR_PAGE, 502)], ids=["unknown", "outage"])
def test_a_pmid_that_cannot_be_fetched_says_why(nlm, start, reply, status):
    nlm.pages[EFETCH] = reply
    answer = start().post("/mesh/tag", json={"pmid": 123})
    assert answer.status_code == status
    assert "PubMed" in answer.json()["detail"]
