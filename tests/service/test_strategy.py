import csv
import io

import openpyxl
import pytest

from tests.support.nlm import article_set, citation

DOCUMENTS = [
    {"id": 1, "title": "Aspirin for asthma", "abstract": "We gave aspirin for asthma. The asthma eased."},
    {"id": "b", "title": "=Asthma in mice", "headings": ["Asthma/*drug therapy", "Mice"]},
]


def test_an_answer_can_be_edited_and_sent_back(client):
    answer = client.post("/mesh/strategy", json={"documents": DOCUMENTS}).json()
    assert answer["missed"] == []
    assert all("asthma" in answer["queries"][name].lower() for name in ("pubmed", "ovid", "cochrane"))
    assert [seed["suggested"] for seed in answer["documents"]] == [True, False]
    again = {name: answer[name] for name in ("documents", "blocks")}
    assert client.post("/mesh/strategy", json=again).json() == answer
    again["blocks"].append({"terms": [{"kind": "text", "name": "mice"}]})
    assert client.post("/mesh/strategy", json=again).json()["missed"] == [1]


def test_pmids_and_files_bring_nlm_s_headings(nlm, start, articles):
    xml = article_set([citation(pmid, article) for pmid, article in enumerate(articles[:3], 1)])
    nlm.pages["/eutils/efetch.fcgi"] = lambda _: xml
    client = start()
    fetched = client.post("/mesh/strategy", json={"pmids": [1, 2, 3]}).json()
    assert [(seed["id"], seed["suggested"]) for seed in fetched["documents"]] == [(1, False), (2, False), (3, False)]
    for content in (xml, b"1 2 3"):
        uploaded = client.post("/mesh/strategy/file", files={"file": ("seeds", content)}).json()
        assert uploaded["queries"] == fetched["queries"]


def test_the_grid_is_a_spreadsheet_whose_text_stays_text(client):
    def grid(format):
        return client.post(f"/mesh/strategy/grid?format={format}", json={"documents": DOCUMENTS[1:]}).content

    rows = list(csv.reader(io.StringIO(grid("csv").decode("utf-8-sig"))))
    assert (rows[1][2], rows[4]) == ("'=Asthma in mice", ["Asthma", "1", "Asthma/*drug therapy"])
    title = openpyxl.load_workbook(io.BytesIO(grid("xlsx"))).active["C2"]
    assert (title.value, title.data_type) == ("=Asthma in mice", "s")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "1 to 200 seeds"),
        ({"documents": DOCUMENTS, "pmids": [1]}, "either"),
        ({"pmids": list(range(1, 202))}, "at most 200"),
        ({"documents": DOCUMENTS, "blocks": [{"terms": [{"kind": "heading", "name": "Zzz"}]}]}, "no heading 'Zzz'"),
    ],
)
def test_a_bad_request_is_explained(client, body, cause):
    reply = client.post("/mesh/strategy", json=body)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
