import io

import pytest

from medleaf.files.reading import read_records
from medleaf.files.source import Summary


@pytest.fixture(scope="session")
def read():
    """Read text or bytes as an upload called `name`."""

    def read(content, name="export.txt", **options):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        return list(read_records(file, name=name, **options))

    return read


@pytest.fixture(scope="session")
def texts(read):
    """As `read`, giving each record's id, title and abstract."""
    return lambda *file, **options: [
        (r.article.id, r.article.title, r.article.abstract) for r in read(*file, **options)
    ]


@pytest.fixture(scope="session")
def notes(read):
    """As `read`, giving what the user is told about the file."""

    def notes(*file):
        read(*file, summary=(summary := Summary()))
        return summary.notes

    return notes
