import pytest

from memcastle import Castle


@pytest.fixture
def castle(home):
    """A castle that works in the project `rocket`."""
    with Castle(environ=home.environ, project=home.write({".git/HEAD": ""}, "rocket")) as made:
        yield made
