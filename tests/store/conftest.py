import pytest


@pytest.fixture
def connection(database):
    with database.writing() as connection:
        yield connection
