"""Generated requests, sent to a daemon of the test's own that has nowhere else to go."""

import json
import re

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from support.clients import ok, refused, shared_daemon
from support.mutation import ROUNDS
from support.openapi import Contract

EXAMPLES = 4 * ROUNDS
LEFT_OUT = r"^/api/(events|shutdown|auth/token)$"
ODD_TEXTS = ["", "\0", "a\ud800", "\n", "x" * 5_000]


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory, cache):
    """A daemon whose only source is `inert`, which has no permissions, and which has no registries."""

    def prepare(home):
        home.add_source(name="inert")
        home.write({"memcastle-index.json": '{"format": 1, "sources": []}'}, "allowed")
        home.write({"config.toml": "[mining]\nregistries = []\n"}, ".config/memcastle")
        home.castle.miners.set("known", source="inert")
        home.castle.triggers.set("known", miner="known", type="poll", settings={"every": "1h"})
        home.castle.drawers.create("known/known/known", "some text")

    with shared_daemon(tmp_path_factory, cache, prepare) as daemon:
        yield daemon


def tamed(value, daemon):
    """Return a value with something harmless in place of all that names a source, a place or a secret."""
    folder = str(daemon.home.path / "allowed")
    safe = dict.fromkeys(("locator", "path", "location", "registry", "target"), folder) | {
        "source": "inert",
        "endpoint": daemon.url,
        "from_env": "UNSET_VARIABLE",
        "credential": {"type": "env", "name": "UNSET_VARIABLE"},
        "keys": [],
    }
    if isinstance(value, dict):
        return {
            key: safe[key] if key in safe and item is not None else tamed(item, daemon) for key, item in value.items()
        }
    return [tamed(item, daemon) for item in value] if isinstance(value, list) else value


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undeclared_answer(fuzzed):
    openapi = ok(fuzzed.api.get("/openapi.json"))
    schema = schemathesis.openapi.from_dict(openapi)
    contract = Contract(openapi)

    def tame(case):
        case.query = tamed(case.query, fuzzed)
        case.body = tamed(case.body, fuzzed)
        if case.path.startswith("/api/source-") and "name" in case.path_parameters:
            case.path_parameters["name"] = "inert"
        if case.path.startswith("/api/source-") and isinstance(case.body, dict) and "name" in case.body:
            case.body["name"] = "inert"

    @schemathesis.serializer("application/gzip")
    def as_bytes(context, value):
        return repr(value).encode()

    statuses = set()

    def fuzz(operation):
        modes = GenerationMode.POSITIVE, GenerationMode.NEGATIVE
        # A generated mode is seldom one, and would end the request before the route is reached.
        headers = {"x-memcastle-mode": "full"}

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of(*(operation.as_strategy(mode, headers=headers) for mode in modes)), st.booleans())
        def send(case, of_known):
            if of_known:
                case.path_parameters |= {name: "known" for name in case.path_parameters if name != "action"}
            tame(case)
            answer = case.call(fuzzed.url, headers=fuzzed.api.headers, proxies={"http": ""})
            assert answer.status_code < 500, (operation.label, answer.text, fuzzed.log[-3000:])
            statuses.add(answer.status_code)
            if answer.status_code < 300 and answer.headers["content-type"] == ["application/json"]:
                body = answer.json()
                found = contract.problems(
                    operation.label, answer.status_code, "application/json", answer.headers, [body]
                )
                assert list(found) == []
            assert fuzzed.api.get("/wings").is_success

        send()

    operations = [result.ok() for result in schema.exclude(path_regex=LEFT_OUT).get_all_operations()]
    for operation in sorted(operations, key=lambda operation: operation.method.upper() == "DELETE"):
        fuzz(operation)
    assert {200, 201, 400, 404} <= statuses


BODIES = {
    "POST /wings": {"name": "a", "description": "a"},
    "POST /wings/odd/rooms": {"name": "a", "description": "a"},
    "POST /wings/odd/rooms/a/drawers": {"content": "a", "name": "a", "tags": ["a"]},
    "POST /notes": {"wing": "a", "room": "a", "content": "a", "uri": "a", "project": "a"},
    "POST /diary": {"agent_identity": "a", "wing": "a", "content": "a"},
    "POST /search": {"query": "a", "filter": {"wing": "a", "temporal": {"as_of": "a"}}},
    "POST /forget": {"target": "a"},
    "POST /prune": {"older_than": "a", "dry_run": True},
    "POST /prune/undo": {"project": "a", "sources": ["a"]},
    "POST /jobs": {"type": "mine", "source": "a", "locator": "a", "wing": "a", "options": {"a": "a"}},
    "POST /jobs?": {"type": "mine", "miner": "a"},
    "POST /jobs?checkpoint": {
        "type": "checkpoint",
        "payload": {"items": [{"destination": "general", "content": "a", "tags": ["a"]}]},
    },
    "PUT /miners/odd": {"source": "inert", "enabled": False, "locator": "a", "wing": "a"},
    "PUT /miners/odder": {"source": "a", "enabled": False, "options": {"a": "a"}},
    "PUT /triggers/odd": {"miner": "known", "type": "schedule", "settings": {"cron": "a"}},
    "PUT /triggers/odder": {"miner": "a", "type": "watch", "settings": {"path": "a"}},
    "POST /source-registry/update": {"name": "a", "consent": "a"},
}


@pytest.mark.parametrize("route", BODIES)
@pytest.mark.slow
def test_text_that_no_file_or_database_can_hold_is_no_server_error(fuzzed, route):
    """Schemathesis sends no lone surrogates, and seldom a body that is sound but for one value."""
    body = json.dumps(BODIES[route])
    headers = {"Content-Type": "application/json"}
    for match in re.finditer('"a"', body):
        for text in ODD_TEXTS:
            odd = body[: match.start()] + json.dumps(text) + body[match.end() :]
            answer = fuzzed.api.request(*route.split(), content=odd, headers=headers)
            assert answer.is_success or refused(answer)[0] < 500, odd[:200]
            assert ok(fuzzed.api.get("/miners")).get("error") is None, odd[:200]
