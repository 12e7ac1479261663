import shutil
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from medleaf.service.app import create_app
from medleaf.settings import Settings
from tests.support.corpus import make_articles


@pytest.fixture
def start(home):
    """Start the application in this process with the given settings, and return a client of it."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            TestClient(create_app(Settings(home=home, **settings)), base_url="http://localhost:8123")
        )


@pytest.fixture
def client(start):
    return start()


@pytest.fixture(scope="session")
def articles():
    return make_articles(24, seed=11)


@pytest.fixture
def text(articles):
    return {"title": articles[0].title, "abstract": articles[0].abstract}


@pytest.fixture
def second_folder(home, second_tiny_checkpoint):
    """Another tagger version, in `home` but not promoted."""
    return shutil.copytree(second_tiny_checkpoint.folder, home / "models" / second_tiny_checkpoint.version)
