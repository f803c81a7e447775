import pytest

from support.clients import shared_daemon


@pytest.fixture(scope="package")
def shared(tmp_path_factory, cache):
    with shared_daemon(tmp_path_factory, cache) as daemon:
        yield daemon


@pytest.fixture
def api(shared):
    return shared.api
