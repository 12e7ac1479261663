import re

import feedparser
import pytest
from playwright.sync_api import expect

from medleaf.files.reading import read_records

pytestmark = pytest.mark.slow


@pytest.fixture
def links(server):
    def links(**search):
        found = server.client.get("/articles", params=search | {"limit": 200}).json()["items"]
        assert found
        return [f"PMID {article['pmid']}" for article in found]

    return links


def test_runs_show_their_counts_errors_and_when_the_next_is_due(visit, server):
    page = visit(server, "nightly")
    expect(page.locator("#runs .badge")).to_have_text(["failed", "succeeded"])
    expect(page.locator("#runs .error")).to_contain_text("pubmed26n0002")
    expect(page.locator("#runs .counts")).to_have_text(re.compile(r"^new45set aside1$"))
    expect(page.locator("#runs")).to_contain_text("46 records from pubmed26n0001")
    expect(page.locator("#schedule")).to_contain_text("due")
    page.get_by_text("1 record set aside").click()
    expect(page.locator("#runs .reasons")).to_contain_text("not-a-pmid")


def test_articles_are_paged_and_searched_and_the_search_is_in_the_address(visit, server, links):
    page = visit(server, "nightly")
    shown, term = page.locator("#articles a"), page.get_by_label("Term", exact=True)
    for count in (20, 40):
        expect(shown).to_have_text(links()[:count])
        page.get_by_role("button", name="More articles").click()
    expect(shown).to_have_text(links())
    expect(page.locator("#article-count")).to_have_text("45 articles")

    page.get_by_label("Indexed by").select_option("nlm")
    expect(page).to_have_url(re.compile("by=nlm"))
    term.fill("lung canc")
    expect(page.locator("#suggestions option").first).to_have_attribute("value", "Lung Neoplasms")
    term.press("Enter")
    expect(page.locator("#articles-error")).to_contain_text("Did you mean: Lung Neoplasms")
    term.fill("lung diseases")
    page.get_by_label("Major topic only").check()
    term.press("Enter")
    search = {"by": "nlm", "mesh": "lung diseases[majr]"}
    expect(shown).to_have_text(links(**search)[:20])
    page.get_by_label("Add to").select_option("not")
    term.fill("cancer")
    term.press("Enter")
    expect(shown).to_have_text(narrowed := links(**search, **{"not": "cancer[majr]"})[:20])
    page.reload()
    expect(shown).to_have_text(narrowed)
    page.go_back()
    expect(shown).to_have_text(links(**search)[:20])

    page.get_by_label("NLM's indexing").get_by_role("button", name="Asthma").first.click()
    expect(shown).to_have_text(links(by="nlm", mesh=["lung diseases[majr]", "Asthma"]))
    page.get_by_label("Entered PubMed until").fill("2026-01-04")
    page.get_by_role("button", name="Remove Asthma").click()
    expect(page.get_by_text("No stored article matches")).to_be_visible()


def test_a_search_is_exported_and_subscribed_to(visit, server, links):
    page = visit(server, "nightly?mesh=Asthma&by=nlm")
    expected = len(links(mesh="Asthma", by="nlm"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert download.value.suggested_filename == "articles.ris"
    assert len(list(read_records(download.value.path(), name="articles.ris"))) == expected
    page.get_by_role("button", name="Subscribe").click()
    feed = server.client.get(page.get_by_label("feed reader").input_value())
    assert len(feedparser.parse(feed.content).entries) == expected
