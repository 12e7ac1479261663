import re

import pytest
from playwright.sync_api import expect

from tests.support.server import serving

pytestmark = pytest.mark.slow

TABS = {"Tag": "#tree li", "Search": "#grid", "Files": "#drop", "Nightly": "#articles li", "Captions": "#game-label"}


def luminance(colour):
    channels = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_tab_fits_a_small_phone_and_is_legible(visit, server, stored, scheme):
    page = visit(server, "tag", viewport={"width": 320, "height": 640}, color_scheme=scheme)
    page.locator("#abstract").fill(stored[0].abstract)
    page.get_by_role("button", name="Find headings").click()
    # An answer moves the focus, which would take it from a link between focusing that and pressing Enter.
    expect(page.locator(TABS["Tag"]).first).to_be_visible()
    page.evaluate("location.hash = 'search'")
    page.get_by_label("Seed studies").fill(stored[0].abstract)
    page.get_by_role("button", name="Draft a search").click()
    expect(page.locator(TABS["Search"]).first).to_be_visible()
    for name, landmark in TABS.items():
        page.get_by_role("link", name=name, exact=True).press("Enter")
        expect(page.locator(landmark).first).to_be_visible()
        expect(page.locator("nav [aria-current=page]")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        pairs = page.evaluate("""() => [...document.querySelectorAll('body *')]
            .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
            .map(e => {
                let under = e;
                while (getComputedStyle(under).backgroundColor.startsWith('rgba')) under = under.parentElement;
                return [getComputedStyle(e).color, getComputedStyle(under).backgroundColor];
            })""")
        for pair in set(map(tuple, pairs)):
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (name, pair)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(background) < 0.5) == (scheme == "dark")


def test_the_key_is_asked_for_once_and_a_stopped_server_is_explained(visit, home):
    with serving(home, api_key="sesame") as server:
        page = visit(server, "nightly")
        key = page.get_by_label("API key", exact=True)
        key.press("Escape")
        expect(page.locator("#runs-error")).to_have_text("This server needs its API key.")
        page.get_by_role("button", name="Refresh").click()
        key.fill("wrong")
        key.press("Enter")
        expect(page.locator("#key-error")).to_have_text("That key was not accepted.")
        key.fill("sesame")
        key.press("Enter")
        expect(page.locator("#no-runs")).to_be_visible()
        expect(page.locator("#no-articles")).to_be_visible()
        page.reload()
        expect(page.locator("#no-runs")).to_be_visible()
        expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#runs-error")).to_contain_text("did not answer")
