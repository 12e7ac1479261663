import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.corpus import make_articles

pytestmark = pytest.mark.slow

SEEDS = [one for one in make_articles(120, seed=7) if one.headings[0].name == "Asthma"][:10]


@pytest.fixture
def page(visit, server):
    page = visit(server, "search")
    filler = " Nothing else had changed at all." * 6
    page.get_by_label("Seed studies").fill("\n\n".join(f"{one.title}\n{one.abstract}{filler}" for one in SEEDS))
    page.get_by_role("button", name="Draft a search").click()
    expect(page.locator("#seed-count")).to_contain_text("of 10 seeds")
    return page


def add(page, block, kind, name):
    page.get_by_label(f"Kind of new term for block {block}").select_option(kind)
    page.get_by_label(f"New term for block {block}", exact=True).fill(name)
    page.keyboard.press("Enter")


def expect_queries(page, *queries):
    for name, query in zip(("pubmed", "ovid", "cochrane"), queries, strict=False):
        expect(page.locator(f"#{name}-query")).to_have_value(query)


def test_ten_pasted_studies_become_an_edited_query_that_is_saved_and_loaded(page):
    assert "[tiab]" in page.locator("#pubmed-query").input_value()
    for left in reversed(range(page.locator(".block").count())):
        page.get_by_label("Remove block 1").click()
        expect(page.locator(".block")).to_have_count(left)
    for _ in range(2):
        page.get_by_role("button", name="Add a block").click()
    expect(page.locator(".block")).to_have_count(2)
    add(page, 1, "Heading", "lung diseases")
    expect_queries(page, '("Lung Diseases"[mh])')
    add(page, 1, "Text", "night cough*")
    expect_queries(page, '("night cough*"[tiab] OR "Lung Diseases"[mh])')

    page.get_by_label("Block of night cough*").select_option("2")
    expect(page.locator(".missed")).to_have_text([re.compile("Missed by block (1 and )?2")] * 10)
    page.get_by_label("Explode Lung Diseases").uncheck()
    page.get_by_label("Move block 2 up").click()
    edited = (
        '("night cough*"[tiab]) AND ("Lung Diseases"[mh:noexp])',
        '("night cough*".ti,ab,kf.) AND ("Lung Diseases"/)',
        '((night NEXT cough*):ti,ab,kw) AND ([mh ^"Lung Diseases"])',
    )
    expect_queries(page, *edited)
    assert parse_qs(urlsplit(page.locator("#open-pubmed").get_attribute("href")).query) == {"term": [edited[0]]}

    with page.expect_download() as download:
        page.get_by_role("button", name="Save strategy").click()
    page.reload()
    page.locator("#saved-file").set_input_files(download.value.path())
    expect_queries(page, *edited)
    page.get_by_label("Remove night cough*").click()
    expect_queries(page, '("Lung Diseases"[mh:noexp])')


def test_a_refused_term_is_explained_and_changes_nothing(page):
    before = page.locator("#pubmed-query").input_value()
    add(page, 1, "Text", "cat*")
    expect(page.locator("#blocks-error")).to_contain_text("asterisk")
    expect(page.get_by_label("New term for block 1", exact=True)).to_have_value("cat*")
    expect_queries(page, before)
    page.locator("#saved-file").set_input_files({"name": "x.json", "mimeType": "text/plain", "buffer": b"[]"})
    expect(page.locator("#seed-error")).to_have_text("x.json is not a saved strategy.")


def test_the_evidence_the_grid_and_the_store(page):
    add(page, 1, "Text", "changed at all")
    page.locator("button.term", has_text="changed at all").click()
    expect(page.locator("#seeds .evidence")).to_contain_text(["matches"] * 10)
    expect(page.locator("#grid thead th")).to_have_count(11)
    with page.expect_download() as download:
        page.locator("[data-grid=csv]").click()
    assert SEEDS[0].title in download.value.path().read_text("utf-8-sig")
    add(page, 1, "Heading", "Therapeutics")
    expect(page.locator("#open-store")).to_have_attribute("href", re.compile("mesh=Therapeutics"))
    with page.expect_response("**/articles?*Therapeutics*") as searched:
        page.locator("#open-store").click()
    assert searched.value.ok
