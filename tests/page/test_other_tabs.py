import csv

import pytest
from playwright.sync_api import expect

from medleaf.files.reading import read_records
from tests.support.exports import TEXT_WRITERS

pytestmark = pytest.mark.slow


def test_a_dropped_export_is_tagged_downloaded_and_deleted(visit, server, stored):
    page = visit(server, "files")
    citations = [*((article.id, article.title, article.abstract) for article in stored), ("<b>blank", "", "")]
    dropped = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], '<i>review.ris')); return d }",
        TEXT_WRITERS["ris"](citations),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    job = page.locator("#jobs > li", has_text="<i>review.ris")
    expect(job).to_contain_text("Tagged 45 of 46 records")
    job.get_by_text("1 record not tagged").click()
    expect(job.get_by_text("<b>blank: it has no title or abstract")).to_be_visible()

    with page.expect_download() as download:
        job.get_by_role("button", name="RIS").click()
    assert download.value.suggested_filename.endswith("review-tagged.ris")
    records = list(read_records(download.value.path()))
    assert [record.article.id for record in records] == [id for id, _, _ in citations]
    assert b"KW  - Medleaf: " in download.value.path().read_bytes()

    page.once("dialog", lambda dialog: dialog.accept())
    job.get_by_role("button", name="Delete").click()
    expect(job).to_have_count(0)
    assert "<i>review.ris" not in [job["name"] for job in server.client.get("/jobs").json()["items"]]


def test_each_file_is_read_in_its_own_encoding_and_previewed(visit, server):
    page = visit(server, "files")
    title = "Aspirin for asthma in Besançon’s <b>children</b>"
    files = {
        "utf8.ris": TEXT_WRITERS["ris"]([("1", title, "")]).encode(),
        "excel.csv": f"Title,Abstract\n{title},It helped.\n".encode("cp1252"),
    }
    page.locator("#file").set_input_files(
        [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()]
    )
    for name, format in (("utf8.ris", "RIS"), ("excel.csv", "CSV or TSV")):
        job = page.locator("#jobs > li", has_text=name)
        expect(job).to_contain_text(f"read as {format}")
        expect(job.locator(".preview strong")).to_have_text("Aspirin for asthma in Besançon’s children")
    expect(page.locator("#questions")).to_be_hidden()


def test_the_page_asks_for_one_file_s_encoding_and_then_offers_its_columns(visit, server):
    page = visit(server, "files")
    content = "Č;<i>Názov\n1;Ťažká asthma\n".encode("cp1250")
    page.locator("#file").set_input_files({"name": "sk.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator("#questions .error")).to_contain_text("sk.csv: line 1 is not UTF-8")
    page.get_by_label("Encoding").select_option("cp1250")
    page.get_by_role("button", name="Try again").click()
    page.get_by_label("Title column").select_option("<i>Názov")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#jobs > li", has_text="sk.csv").locator(".preview strong")).to_have_text("Ťažká asthma")
    expect(page.locator("#questions")).to_be_hidden()


def test_captions_are_generated_with_and_without_a_label(visit, server):
    page = visit(server, "captions")
    for label in (None, "cardiomegaly"):
        page.locator("#generate-label").select_option(label or "")
        with page.expect_response("**/captions/generate") as response:
            page.get_by_role("button", name="Generate").click()
        assert response.value.request.post_data_json["label"] == label
        expect(page.locator("#generated .text")).to_have_text([c["text"] for c in response.value.json()["captions"]])
    expect(page.locator("#generated .badge:not(.good)")).to_have_text(["cardiomegaly"] * 5)


def test_captions_are_ordered_by_finding_then_copied_and_downloaded(visit, server, captioner):
    page = visit(server, "captions")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for side, finding in (("With", "pleural effusion"), ("Without", "atelectasis")):
        page.get_by_role("group", name=side, exact=True).get_by_label(finding).check()
    page.get_by_label("How many").fill("7")
    page.locator("#seed").fill("0")
    page.get_by_role("button", name="Generate").click()
    texts = [c.text for c in captioner.generate(n=7, with_="pleural effusion", without="atelectasis", seed=0).captions]
    expect(page.locator("#generated .text")).to_have_text(texts)

    page.locator("#copy-captions").click()
    expect(page.locator("#toast")).to_have_text("Copied 7 captions")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == texts
    page.locator("#seed").fill("1")  # The file is of the captions shown, not of the form as it now stands.
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert [row["text"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == texts

    page.locator("#generate-label").select_option("normal")
    page.get_by_role("button", name="Generate").click()
    expect(page.locator("#generate-error")).to_have_text("No caption labelled normal can have pleural effusion")


def test_the_slider_steps_from_one_caption_to_the_other(visit, server):
    page = visit(server, "captions")
    with page.expect_response("**/captions/interpolate") as response:
        page.get_by_role("button", name="Draw the line").click()
    for waypoint in response.value.json()["captions"]:
        expect(page.locator("#position")).to_have_attribute("aria-valuetext", f"{waypoint['position']:.0%} of the way")
        expect(page.locator("#waypoint .text")).to_have_text(waypoint["text"])
        page.keyboard.press("ArrowRight")


def test_the_game_keeps_score(visit, server):
    page = visit(server, "captions")
    for text, verdict, tally in (
        ("purple monkey dishwasher", "It caught you", "0 of 1"),
        ("The heart size is normal. Lungs are clear. No effusion or edema.", "You fooled it", "1 of 2"),
    ):
        page.get_by_label("Your caption").fill(text)
        page.get_by_role("button", name="Judge it").click()
        expect(page.locator("#verdict")).to_contain_text(verdict)
        assert ("Against it" in page.locator("#verdict").inner_text()) is (verdict == "It caught you")
        expect(page.locator("#tally")).to_contain_text(tally)
