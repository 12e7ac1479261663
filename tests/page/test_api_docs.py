import pytest
from playwright.sync_api import expect

from tests.support.server import serving

pytestmark = pytest.mark.slow


def try_tagging(page):
    operation = page.locator("#operations-MeSH-tag")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table .response")).to_contain_text('"mesh_year": 2024')


def test_the_docs_send_their_example(visit, server):
    page = visit(server, "")
    page.goto(f"{server.url}/docs")
    try_tagging(page)


def test_the_docs_and_the_page_ask_for_the_key_once_between_them(visit, home):
    with serving(home, api_key="sesame") as server:
        page = visit(server, "")
        page.goto(f"{server.url}/docs")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key was refused.")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        try_tagging(page)

        page = visit(server, "nightly")
        page.get_by_label("API key", exact=True).fill("sesame")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="API docs").click()
        try_tagging(page)
