import csv
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from medleaf.files.reading import read_records
from tests.support.server import serving

# Each of the first characters is two UTF-16 units, and the markup must stay text.
TEXT = {
    "title": "😀𝛼😀 Effect of aspirin on asthma in children. <img src=x>",
    "abstract": "𝛽😀 We gave aspirin to 40 children with asthma.\nER  - \nFew side effects were seen.",
}


def answer(server, **options):
    return server.client.post("/mesh/tag", json=TEXT | options).json()


def names(tags):
    return [tag["name"] for tag in tags]


def tagged_page(visit, server):
    """The Tag tab with TEXT tagged, by keyboard alone."""
    page = visit(server, "tag")
    page.get_by_label("Title", exact=True).focus()
    page.keyboard.insert_text(TEXT["title"])
    page.keyboard.press("Tab")
    page.keyboard.insert_text(TEXT["abstract"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#headings-name")).to_be_focused()
    return page


@pytest.fixture
def page(visit, server):
    return tagged_page(visit, server)


@pytest.fixture
def starter_server(tmp_path):
    """A tiny tagger can be so sure of every heading that no threshold changes its answer."""
    with serving(tmp_path) as server:
        yield server


def test_the_list_and_the_tree_show_the_service_s_answer(page, server):
    tags = answer(server)["tags"]
    assert {"Aspirin", "Asthma"} <= set(names(tags))
    expect(page.locator("#headings .name")).to_have_text(names(tags))
    scores = page.locator("#headings .number").all_text_contents()
    assert list(map(float, scores)) == pytest.approx([tag["score"] for tag in tags], abs=0.007)
    for tag in tags:
        page.locator("#tree").get_by_role("button", name=tag["name"], exact=True).click()
        walked = page.locator("#tree .walked > .node > *")
        expect(walked).to_have_text([step["name"] for step in tag["path"]])


def test_choosing_a_heading_marks_exactly_the_words_behind_it(page, server):
    tags = answer(server, explain=True)["tags"]
    page.locator("#headings button").first.press("Enter")
    marked = set()
    for tag in tags:
        expect(page.locator("#headings [aria-pressed=true] .name")).to_have_text(tag["name"])
        spans = sorted(tag["evidence"], key=lambda span: (span["field"] != "title", span["start"]))
        words = [TEXT[span["field"]][span["start"] : span["end"]] for span in spans]
        assert page.locator("mark").all_text_contents() == words
        assert {field: page.locator(f"#read-{field}").text_content() for field in TEXT} == TEXT
        marked.update(words)
        page.keyboard.press("ArrowDown")
    assert {"aspirin", "asthma"} <= marked


def test_the_slider_gives_what_the_service_gives_at_that_threshold(starter_server, visit):
    server = starter_server
    page, seen = tagged_page(visit, server), set()
    for key, threshold in (("Home", 0.05), ("End", 0.99)):
        page.get_by_role("slider", name="Threshold").press(key)
        expected = names(answer(server, threshold=threshold)["tags"])
        expect(page.locator("#headings .name")).to_have_text(expected)
        expect(page.locator("#tree button")).to_have_count(len(expected))
        seen.add(len(expected))
    assert len(seen) == 2
    page.get_by_role("button", name="Default").click()
    expect(page.locator("#headings .name")).to_have_text(names(answer(server)["tags"]))


def test_only_the_chosen_headings_are_copied_saved_and_searched(page):
    page.get_by_role("button", name="none", exact=True).click()
    expect(page.get_by_role("button", name="Copy headings")).to_be_disabled()
    for name in ("Aspirin", "Asthma"):
        page.get_by_label(f"Choose {name}").check()
    chosen = [name for name in page.locator("#headings .name").all_text_contents() if name in ("Aspirin", "Asthma")]

    page.get_by_role("button", name="Copy headings").click()
    expect(page.locator("#toast")).to_have_text("Copied 2 headings")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == chosen

    page.get_by_label("Join the headings with").select_option("OR")
    query = '"{}"[mh] OR "{}"[mh]'.format(*chosen)
    assert parse_qs(urlsplit(page.locator("#search-pubmed").get_attribute("href")).query) == {"term": [query]}
    # As on a plain HTTP address that is not this machine's.
    page.evaluate("navigator.clipboard.writeText = undefined")
    page.get_by_role("button", name="Copy query").click()
    assert page.evaluate("navigator.clipboard.readText()") == query

    saved = {}
    for format in ("csv", "ris", "json"):
        with page.expect_download() as download:
            page.locator(f"[data-save={format}]").click()
        saved[format] = download.value.path()
    assert names(csv.DictReader(saved["csv"].read_text("utf-8-sig").splitlines())) == chosen
    assert names(json.loads(saved["json"].read_bytes())["tags"]) == chosen
    (record,) = read_records(saved["ris"])
    assert [value for tag, value in record.fields if tag == "KW"] == chosen


def test_a_pmid_is_fetched_and_an_unknown_one_is_explained(visit, server, stored):
    page = visit(server, "tag")
    pmid = page.get_by_placeholder("PMID")
    pmid.fill("77")
    pmid.press("Enter")
    expect(page.locator("#tag-error")).to_contain_text("77")
    pmid.fill(f" PMID: {stored[0].id}")
    pmid.press("Enter")
    expect(page.locator("#read-abstract")).to_have_text(stored[0].abstract)
    expect(page.locator("#headings")).to_contain_text(stored[0].headings[0].name)


def test_an_example_is_tagged_in_one_click(visit, server):
    page = visit(server, "tag")
    page.get_by_role("button", name="Public health").click()
    expect(page.locator("#read-title")).to_contain_text("malaria")
    expect(page.locator("#tag-model")).to_contain_text(answer(server)["model"])


def test_text_with_nothing_to_index_says_so_and_can_be_edited(page):
    page.get_by_role("button", name="Edit").click()
    expect(page.locator("#abstract")).to_have_value(TEXT["abstract"])
    page.get_by_role("button", name="Clear").click()
    page.locator("#abstract").fill("12345")
    page.locator("#abstract").press("Control+Enter")
    expect(page.get_by_text("nothing to index")).to_be_visible()
    expect(page.locator("#headings li")).to_have_count(0)
