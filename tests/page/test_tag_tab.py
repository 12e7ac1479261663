import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from medleaf.files.indexing import heading_text
from medleaf.files.reading import read_records
from medleaf.tagger.prediction import (
    MappedDescriptor,
    Prediction,
    Step,
    SuggestedConcept,
    SuggestedQualifier,
    Suggestion,
    Tag,
)
from tests.support.server import serving

pytestmark = pytest.mark.slow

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
    page.keyboard.press("Control+Enter")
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
        path = page.locator("#tree .on-path > .node > *")
        expect(path).to_have_text([step["name"] for step in tag["path"]])


def test_choosing_a_heading_marks_exactly_the_words_behind_it(page, server):
    tags = answer(server, explain=True)["tags"]
    page.locator("#headings [data-ui]").first.press("Enter")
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


def saved(page, format):
    with page.expect_download() as download:
        page.locator(f"[data-save={format}]").click()
    return download.value.path()


def test_only_the_chosen_headings_are_copied_and_saved(page, server):
    page.get_by_role("button", name="none", exact=True).click()
    expect(page.get_by_role("button", name="Copy headings")).to_be_disabled()
    for name in ("Aspirin", "Asthma"):
        page.get_by_label(f"Choose {name}").check()
    chosen = [tag for tag in Prediction.from_dict(answer(server)).tags if tag.name in ("Aspirin", "Asthma")]

    # As on a plain HTTP address that is not this machine's.
    page.evaluate("navigator.clipboard.writeText = undefined")
    page.get_by_role("button", name="Copy headings").click()
    expect(page.locator("#toast")).to_have_text("Copied 2 headings")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == list(map(heading_text, chosen))

    (row,) = csv.DictReader(io.StringIO(saved(page, "csv").read_text("utf-8-sig")))
    assert "; ".join(tag.name for tag in chosen) in row.values()
    assert names(json.loads(saved(page, "json").read_bytes())[0]["tags"]) == [tag.name for tag in chosen]
    keywords = re.findall("KW  - Medleaf: (.+)", saved(page, "ris").read_text("utf-8"))
    assert keywords == list(map(heading_text, chosen))


def test_the_query_is_the_strategy_for_this_one_seed(page, server):
    seed = TEXT | {"id": 1}
    query = server.client.post("/mesh/strategy", json={"documents": [seed]}).json()["queries"]["pubmed"]
    assert "[tiab]" in query
    expect(page.locator("#query")).to_have_value(query)


def test_the_record_reads_like_medline_s(visit, server):
    qualifiers = (SuggestedQualifier("Q1", "drug therapy", 0.8, True), SuggestedQualifier("Q2", "blood", 0.5, False))
    tags = [
        Tag("D1", "Obesity", 0.99, True, (Step("D1", "Obesity", "C01"),), qualifiers, ()),
        Tag("D2", "Weight Loss", 0.98, True, (Step("D2", "Weight Loss", "C02"),), (), ()),
    ]
    concept = SuggestedConcept("C1", "tirzepatide", 0.7, (MappedDescriptor("D3", "Peptides"),))
    record = Prediction("m", tuple(tags), (Suggestion("D4", "Review", 0.9),), (concept,), possible_rct=False)
    page = visit(server, "tag")
    page.route("**/mesh/tag", lambda route: route.fulfill(json=record.as_dict()))
    page.get_by_role("button", name="Clinical trial").click()
    expect(page.locator("#headings .qualifier")).to_have_text(["drug therapy", "blood"])
    expect(page.locator("#headings .major")).to_have_text(["drug therapy", "Weight Loss"])
    expect(page.locator("#record dd")).to_contain_text(["Review", "tirzepatideMaps to Peptides", "Removed"])


def test_the_optional_fields_and_the_options_are_sent(page):
    page.get_by_role("button", name="Edit").click()
    page.get_by_text("Journal, year, keywords").click()
    for id, value in {"journal": "Thorax", "year": "2020", "keywords": "a, b; c", "tag-exclude": "aspirin"}.items():
        page.locator(f"#{id}").fill(value)
    page.locator("#no-check-tags").check()
    with page.expect_request("**/mesh/tag") as sent:
        page.get_by_role("button", name="Find headings").click()
    assert sent.value.post_data_json.items() >= {"journal": "Thorax", "year": 2020, "keywords": ["a, b", "c"]}.items()
    expect(page.locator("#reader")).to_be_visible()
    assert {"Asthma", "Aspirin", "Humans"} & set(page.locator("#headings .name").all_text_contents()) == {"Asthma"}


def test_an_edit_marks_the_headings_as_out_of_date_until_it_is_undone(page):
    page.get_by_role("button", name="Edit").click()
    expect(page.locator("#stale")).to_be_hidden()
    page.keyboard.type("x")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator("[data-save=ris]")).to_be_disabled()
    page.keyboard.press("Backspace")
    expect(page.locator("#stale")).to_be_hidden()
    expect(page.locator("[data-save=ris]")).to_be_enabled()


def test_choosing_a_heading_scrolls_the_tree_to_it(page):
    page.locator("#tree").evaluate("tree => Object.assign(tree.style, { minHeight: 0, maxHeight: '4rem' })")
    for button in page.locator("#headings [data-ui]").all():
        button.click()
        frame, place = (page.locator(part).bounding_box() for part in ("#tree", "#tree [aria-pressed=true]"))
        assert frame["y"] <= place["y"] < frame["y"] + frame["height"]


def test_a_pmid_is_fetched_however_it_is_pasted_and_saved_with_its_citation(visit, server, stored):
    page, article = visit(server, "tag"), stored[0]
    pmid = page.get_by_placeholder("PMID or address")
    pmid.fill("77")
    pmid.press("Enter")
    expect(page.locator("#tag-error")).to_contain_text("77")
    address = "https://pubmed.ncbi.nlm.nih.gov/"
    for pasted in (" PMID: {}", address + "{}/?from_pos=2", address + "{}/#abstract", address + "?term={}"):
        page.reload()
        pmid.fill(pasted.format(article.id))
        pmid.press("Enter")
        expect(page.locator("#read-abstract")).to_have_text(article.abstract)
    expect(page.locator("#headings")).to_contain_text(article.headings[0].name)
    (record,) = read_records(saved(page, "ris"))
    assert (record.article.pmid, record.article.journal) == (article.id, "Journal of Made-up Trials")


@pytest.mark.parametrize("typed", ["My own text", ""])
def test_a_late_reply_does_not_undo_typing_or_clearing(visit, server, stored, typed):
    page = visit(server, "tag")
    page.route("**/mesh/tag", lambda route: None)
    page.get_by_placeholder("PMID or address").fill(stored[0].id)
    with page.expect_request("**/mesh/tag"):
        page.keyboard.press("Enter")
    with page.expect_event("requestfailed"):
        page.locator("#abstract").fill(typed) if typed else page.get_by_role("button", name="Clear").click()
    expect(page.locator("#abstract")).to_have_value(typed)
    expect(page.locator("#tag-error")).to_be_empty()


def test_an_example_is_tagged_in_one_click(visit, server):
    page = visit(server, "tag")
    page.get_by_role("button", name="Public health").click()
    expect(page.locator("#read-title")).to_contain_text("malaria")
    expect(page.locator("#tag-model")).to_contain_text(answer(server)["model"])


def test_text_with_nothing_to_index_says_why_and_can_be_edited(page, server):
    page.get_by_role("button", name="Edit").click()
    expect(page.locator("#abstract")).to_have_value(TEXT["abstract"])
    page.get_by_role("button", name="Clear").click()
    page.locator("#abstract").fill("12345")
    page.locator("#abstract").press("Control+Enter")
    expect(page.locator("#no-headings")).to_contain_text(answer(server, title="", abstract="12345")["problem"])
    expect(page.locator("#headings li")).to_have_count(0)
