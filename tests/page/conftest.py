import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from medleaf.checkpoints.registry import Registry
from tests.support.corpus import make_articles
from tests.support.nlm import article_set, citation, standing_in
from tests.support.server import MEDLEAF, environment, serving

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: Playwright keeps an event loop running, which would break other tests' own.
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Only the loopback address resolves, so neither the page nor the browser can reach another host.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[rules])


@pytest.fixture(scope="session")
def stored():
    """What the nightly run has stored, and what PubMed's stand-in gives for a PMID."""
    return make_articles(45, seed=20)


@pytest.fixture(scope="session")
def server(tmp_path_factory, tiny_checkpoint, stored):
    """A real service with the tiny tagger, after one nightly run that succeeded and one that failed."""
    home = tmp_path_factory.mktemp("page")
    shutil.copytree(tiny_checkpoint.folder, home / "models" / tiny_checkpoint.version)
    Registry(home).promote(Registry(home).open("tagger", tiny_checkpoint.version))
    records = {article.id: citation(article.id, article) for article in stored}
    with standing_in() as nlm:
        urls = {"pubmed_url": f"{nlm.url}/updatefiles/", "eutils_url": f"{nlm.url}/eutils/"}
        nlm.pages["/eutils/efetch.fcgi"] = lambda fields: article_set([records.get(fields["id"], "")])
        nlm.publish("pubmed26n0001", [*records.values(), citation("not-a-pmid", stored[0])])
        subprocess.run([*MEDLEAF, "nightly"], env=environment(home, **urls), check=True)
        nlm.publish("pubmed26n0002", xml=b"<PubmedArticleSet><Pubmed")
        assert subprocess.run([*MEDLEAF, "nightly"], env=environment(home, **urls), check=False).returncode
        with serving(home, **urls) as server:
            yield server


@pytest.fixture
def visit(browser):
    """Open an address. Whatever the test does there, a script error, a CSP refusal or another host fails it."""

    @contextmanager
    def watched(url, tab, **options):
        faults = []
        with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options) as context:
            page = context.new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
            page.on("request", lambda request: url not in request.url and faults.append(request.url))
            page.goto(f"{url}/#{tab}")
            yield page
        assert not faults

    with ExitStack() as stack:
        yield lambda server, tab, **options: stack.enter_context(watched(server.url, tab, **options))
