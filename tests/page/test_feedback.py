"""Corrections on the Tag tab, and the scorecard on the Nightly tab."""

import json
import re
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from medleaf.store.scorecard import read_scorecard
from tests.support.citations import DAY
from tests.support.scorecard import OLD, score, simple

pytestmark = pytest.mark.slow

TITLE = "Effect of aspirin on asthma in children. <img src=x>"
PHONE = {"viewport": {"width": 320, "height": 640}, "locale": "en-GB", "timezone_id": "America/Los_Angeles"}


def test_headings_are_corrected_saved_again_exported_and_deleted(visit, server):
    def saved():
        items = server.client.get("/corrections").json()["items"]
        return [[[one["name"] for one in item[name]] for name in ("accepted", "rejected", "added")] for item in items]

    page = visit(server, "tag", **PHONE)
    page.locator("#title").fill(TITLE)
    page.get_by_role("button", name="Find headings").click()
    page.get_by_role("slider", name="Threshold").press("Home")
    first, second, *rest = page.locator("#headings .name").all_text_contents()
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_role("button", name=f"Reject {first}", exact=True).press("Enter")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Accept {first}", exact=True).click()
    expect(page.locator(".decide [aria-pressed=true]")).to_have_class(["accepted", "rejected"])

    page.get_by_role("slider", name="Threshold").press("End")
    heading = page.get_by_label("Add a missing heading")
    heading.fill("lung canc")
    expect(page.locator("#add-suggestions option").first).to_have_attribute("value", "Lung Neoplasms")
    heading.press("Enter")
    expect(page.locator("#correct-error")).to_contain_text("Did you mean: Lung Neoplasms")
    heading.fill("Lung cancer")  # Saving adds what is still in the box.
    page.get_by_text("Saved corrections").click()
    page.get_by_role("button", name="Save correction").dblclick()
    expect(page.locator("#corrections h3")).to_have_text([TITLE])
    assert saved() == [[[first], [second], ["Lung Neoplasms"]]]
    expect(page.locator("#unlisted")).to_contain_text("Lung Neoplasms (added)")
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_role("button", name="Take back Lung Neoplasms").click()
    heading.fill("lung neoplasms")
    heading.press("Enter")
    page.get_by_role("button", name="Take back Lung Neoplasms").click()
    page.get_by_role("slider", name="Threshold").press("Home")
    page.get_by_role("button", name="Accept the rest").click()
    page.get_by_role("button", name="Save correction").click()
    expect(page.locator("#corrections")).not_to_contain_text("Added")
    assert saved() == [[[first, *rest], [second], []]]

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON Lines").click()
    assert json.loads(download.value.path().read_bytes())["title"] == TITLE
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete the correction").click()
    expect(page.locator("#no-corrections")).to_be_visible()
    expect(page.get_by_role("button", name="Save correction")).to_be_enabled()
    assert saved() == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_scorecard_shows_no_night_a_year_of_them_and_one(visit, server, database):
    def from_this_database(route):
        with database.reading() as connection:
            card = read_scorecard(connection, **dict(parse_qsl(urlsplit(route.request.url).query)))
        route.fulfill(body=card.model_dump_json())

    newer = "tagger-20250101-0000-bbbbbb"
    with database.writing() as connection:
        for night in range(364):
            score(connection, [simple(night, true="Asthma Child", given="Asthma <b>")], night=DAY + timedelta(night))
        score(connection, [simple(364, true="Asthma", given="Asthma", model=newer)], night=DAY + timedelta(364))

    page = visit(server, "nightly", **PHONE)
    expect(page.locator("#no-scores")).to_be_visible()
    page.route(re.compile(r"/scorecard\?"), from_this_database)
    page.get_by_role("button", name="Refresh").click()
    chart = page.locator("#score-chart").get_by_role("img")
    expect(chart).to_have_accessible_name(re.compile("F1 was 0.500 on 1 Mar 2026 and 1.000 on 28 Feb 2027"))
    assert len(chart.locator(".f1 polyline").get_attribute("points").split()) == 365
    for summary in page.locator("#scores summary").all():
        summary.click()
    expect(page.locator("#score-nights tbody tr")).to_have_count(365)
    expect(page.locator("#score-models tbody th")).to_have_text([newer, OLD])
    expect(page.locator("#score-wrong tbody :is(th, td)")).to_have_text(["<b>", "29", "0"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_label("Model version").select_option(newer)
    expect(chart).to_have_accessible_name(re.compile(r"F1 was 1.000 on 28 Feb 2027\."))
    expect(chart.locator(".f1 path")).to_be_visible()
    page.get_by_role("combobox", name="Part of the record").select_option("Qualifier pairs")
    expect(page.locator("#score-chart")).to_have_text("Qualifier pairs: nothing to compare yet.")
