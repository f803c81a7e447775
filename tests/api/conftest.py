import pytest

from support.clients import ok, shared_daemon
from support.openapi import Contract


@pytest.fixture(scope="package")
def shared(tmp_path_factory, cache):
    """A daemon whose client compares every successful answer with the OpenAPI document."""
    with shared_daemon(tmp_path_factory, cache) as daemon:
        contract = Contract(ok(daemon.api.get("/openapi.json")))
        daemon.api.event_hooks["response"].append(contract.check_response)
        yield daemon


@pytest.fixture
def api(shared):
    return shared.api
