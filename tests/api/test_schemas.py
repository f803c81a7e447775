"""The OpenAPI document names the schema of every answer, and those schemas are true."""

import re
from typing import get_args, get_type_hints

import pytest

from memcastle.api.schemas.transfer import ExportLine
from memcastle.model.records import RECORD_TYPES
from support.clients import ok
from support.openapi import Contract
from support.promises import route_scenario
from support.promises.schemas import operations

# What a source puts in these is its own affair.
FREE_FORM = {"Origin.metadata", "ExportedDocument.metadata", "MinedSource.cursor"}


@pytest.fixture
def openapi(api):
    return ok(api.get("/openapi.json"))


def answer_schemas(openapi):
    """Yield each route with the schema of each of its successful answers, but for a ZIP file."""
    for route, operation in operations(openapi):
        successes = [response for status, response in operation["responses"].items() if status.startswith("2")]
        assert successes, route
        for response in successes:
            for media_type, content in response["content"].items():
                if media_type != "application/zip":
                    yield route, content["schema"]


def answer_components(openapi):
    """Return the components that successful answers are made of, by name."""
    found = {}
    unread = [schema for _, schema in answer_schemas(openapi)]
    while unread:
        for name in re.findall(r"#/components/schemas/([\w.-]+)", str(unread.pop())):
            if name not in found:
                found[name] = openapi["components"]["schemas"][name]
                unread.append(found[name])
    return found


def is_named(schema):
    """Say whether a schema is a component, a list of one, or a union of them."""
    if "anyOf" in schema:
        return all(is_named(member) for member in schema["anyOf"])
    return "$ref" in schema.get("items", schema)


def is_spelt_out(schema):
    """Say whether a field's schema gives a type to all that it can hold."""
    if schema is True:
        return False
    if "anyOf" in schema:
        return all(is_spelt_out(member) for member in schema["anyOf"])
    if schema.get("type") == "array":
        return all(is_spelt_out(item) for item in schema.get("prefixItems") or [schema["items"]])
    if schema.get("type") == "object":
        return is_spelt_out(schema.get("additionalProperties", True))
    return "$ref" in schema or "type" in schema


def test_every_operation_names_the_schema_of_its_answer(openapi):
    assert [route for route, schema in answer_schemas(openapi) if not is_named(schema)] == []


def test_every_field_of_an_answer_has_a_type(openapi):
    untyped = set()
    for name, component in answer_components(openapi).items():
        untyped |= {f"{name}.{key}" for key, field in component["properties"].items() if not is_spelt_out(field)}
    assert untyped == FREE_FORM


def test_every_schema_of_an_answer_is_described(openapi):
    assert [name for name, component in answer_components(openapi).items() if "description" not in component] == []


def test_no_two_schemas_have_one_name(openapi):
    """Those that do are told apart by their modules' paths, or by `-Input` and `-Output`."""
    assert [name for name in openapi["components"]["schemas"] if not name.isalnum()] == []


def test_every_route_that_takes_a_cursor_declares_the_header_that_gives_one(openapi):
    paged = [
        operation
        for _, operation in operations(openapi)
        if any(parameter["name"] == "cursor" for parameter in operation.get("parameters", []))
    ]
    assert paged
    for operation in paged:
        assert "X-MemCastle-Next-Cursor" in operation["responses"]["200"]["headers"]


def test_every_record_of_an_export_has_a_schema():
    declared = {get_args(get_type_hints(line)["type"])[0] for line in get_args(ExportLine)}
    assert declared == {"header", *RECORD_TYPES, "end"}


class CheckedAnswers:
    """Takes the answers of the scenario, and compares the successful ones with the document."""

    def __init__(self, contract):
        self._contract = contract
        self.routes = set()
        self.problems = []

    def add(self, route, case, bodies, *, status, media_type):
        if status >= 300 or route not in self._contract.operations:
            return
        body = bodies["body"]
        values = {"application/x-ndjson": body, "application/zip": []}.get(media_type, [body])
        self.routes.add(route)
        self.problems += self._contract.problems(route, status, media_type, bodies["headers"], values)


def test_a_real_answer_of_every_operation_has_the_fields_of_its_schema_and_no_others(home, openapi):
    contract = Contract(openapi)
    answers = CheckedAnswers(contract)
    route_scenario.play(home, answers)
    assert answers.problems == []
    assert answers.routes == contract.operations.keys()


@pytest.mark.parametrize(
    ("status", "headers", "body", "problem"),
    [
        (200, {}, {"revoked": True, "more": 1}, "'more' was unexpected"),
        (200, {}, {}, "'revoked' is a required property"),
        (200, {}, {"revoked": "yes"}, "is not of type 'boolean'"),
        (200, {"x-memcastle-notice": "a"}, {"revoked": True}, "x-memcastle-notice is not declared"),
        (201, {}, {"revoked": True}, "201 with application/json is not declared"),
    ],
)
def test_the_comparison_notices_an_answer_that_is_not_as_declared(openapi, status, headers, body, problem):
    (found,) = Contract(openapi).problems("DELETE /api/auth/token", status, "application/json", headers, [body])
    assert problem in found
