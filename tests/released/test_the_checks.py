"""The checks of promises refuse each breaking change, and let each addition pass."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pytest
from pydantic import BaseModel, Field, create_model

from support.promises import answers, inputs, python_api, python_changes


def python_breakages(before, now, check=python_changes.broken, path="memcastle.thing"):
    return "\n".join(check(python_api.describe_object(path, before), python_api.describe_object(path, now)))


def search(query, wing=None, *, limit=10):
    """A function as it was released."""


@pytest.mark.parametrize(
    ("now", "complaint"),
    [
        (lambda query, wing=None, *, limit=20: None, "(limit): Parameter default was changed"),
        (lambda query, wing=None, *, limit: None, "(limit): Parameter is now required"),
        (lambda query, wing=None: None, "(limit): Parameter was removed"),
        (lambda query, wing=None, *, limit=10, room: None, "(room): Parameter was added as required"),
        (lambda query, room=None, wing=None, *, limit=10: None, "(wing): Positional parameter was moved"),
        (lambda query, *, wing=None, limit=10: None, "(wing): Parameter kind was changed"),
        (10, "has changed from function to attribute"),
    ],
)
def test_a_breaking_change_of_a_function_is_named(now, complaint):
    assert complaint in python_breakages(search, now)


def test_a_function_may_gain_optional_parameters_and_annotations():
    def wider(query: str, wing: str | None = None, room=None, *, cursor=None, limit: int = 5 + 5) -> list[str]:
        """Reworded."""

    assert python_breakages(search, wider) == ""


def test_a_record_may_gain_a_last_field_but_not_reorder_its_fields():
    @dataclass
    class Released:
        id: str
        tags: list = field(default_factory=list)

    @dataclass
    class Longer(Released):
        title: str = ""

    class Reordered(NamedTuple):
        tags: list
        id: str

    assert python_breakages(Released, Longer) == ""
    assert "Positional parameter was moved" in python_breakages(Released, Reordered)


def test_a_part_of_the_backend_protocol_may_gain_neither_members_nor_parameters():
    class Released:
        def get(self, id): ...

    class WithMember(Released):
        def many(self, ids): ...

    class WithParameter:
        def get(self, id, historical=False): ...

    part = {"check": python_changes.broken_for_implementers, "path": "memcastle.palace.backend.Drawers"}
    assert python_breakages(Released, Released, **part) == ""
    assert "Drawers.many is new" in python_breakages(Released, WithMember, **part)
    assert "Drawers.get was implemented as (id)" in python_breakages(Released, WithParameter, **part)


class Filter(BaseModel):
    wing: str | None = None


FIELDS = {"limit": (int, 10), "ranking": (Literal["auto", "lexical"], "auto"), "filter": (Filter, Filter())}


def input_breakages(**changed_fields):
    """Compare `FIELDS` with a changed copy. `None` removes a field."""

    def describe(fields):
        schema = create_model("Body", **fields).model_json_schema()
        return inputs.of_schema("body", schema, schema)

    fields = {name: spec for name, spec in (FIELDS | changed_fields).items() if spec}
    return list(inputs.broken(describe(FIELDS), describe(fields)))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"limit": (int, 20)}, "body > limit had the default 10, and now has 20"),
        ({"limit": (int, ...)}, "body > limit has become required"),
        ({"limit": None}, "body > limit is gone"),
        ({"limit": (str, 10)}, "body > limit took the types"),
        ({"limit": (int, Field(10, le=50))}, "body > limit has a lower maximum"),
        ({"ranking": (Literal["auto"], "auto")}, "body > ranking took the choices"),
        ({"room": (str, ...)}, "body > room is new, and required"),
    ],
)
def test_a_breaking_change_of_an_input_is_named(change, complaint):
    (line,) = input_breakages(**change)
    assert line.startswith(complaint)


def test_inputs_may_widen_and_their_schemas_be_renamed():
    class Renamed(Filter):
        room: str | None = None

    class Span(BaseModel):
        start: str

    wider = {"ranking": (Literal["auto", "lexical", "hybrid"], "auto"), "limit": (int | str, 10)}
    assert input_breakages(filter=(Renamed, Renamed()), span=(Span | None, None), **wider) == []


ANSWER = {"status": "ok", "hits": [{"score": 0.5}], "notice": None}


def answer_breakages(body, status=200):
    released, today = answers.Answers(), answers.Answers()
    released.add("GET /search", "", {"body": ANSWER}, status=200)
    today.add("GET /search", "", {"body": body}, status=status)
    return list(answers.broken(released, today))


def test_a_breaking_change_of_an_answer_is_named():
    assert answer_breakages(ANSWER | {"hits": [{}]}) == ["GET /search: body.hits[].score is gone"]
    assert answer_breakages(ANSWER | {"hits": [{"score": "0.5"}]}) == [
        "GET /search: body.hits[].score was number, and is now string"
    ]
    assert answer_breakages(ANSWER | {"status": "fine"}) == [
        "GET /search: body.status was = ok, and is now = fine, string"
    ]
    assert answer_breakages(ANSWER, status=201) == ["GET /search: the status was 200, and is now 201"]


def test_an_answer_may_gain_fields_and_fill_those_that_were_null():
    assert answer_breakages(ANSWER | {"hits": [{"score": 0.1, "thread": "a"}], "notice": "Slow."}) == []
