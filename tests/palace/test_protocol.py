"""Version 1 of the backend protocol is frozen, whole and public, and the host still runs on nothing more."""

import collections.abc
import inspect
import io
import json
import typing
from dataclasses import dataclass, fields, is_dataclass

import pytest

import memcastle_conformance.backends as suites
from memcastle import backends
from memcastle.palace import optional
from memcastle.palace.optional import OPTIONAL_PARTS, VERSION_1_FILTERS, OptionalPart, check_filter
from memcastle.palace.sql.filters import condition
from memcastle.palace.sqlite.database import SqliteDatabase
from support import shelf
from support.backends import use_shelf
from support.home import drawers_in, fails

PARTS = "Jobs Firings Changes Runs Documents Drawers Words Vectors Transfer Upkeep Hierarchy Erasure".split()
PUBLIC_NAMES = {name: getattr(backends, name) for name in backends.__all__}


def members(cls):
    """Return a class's public methods and the getters of its properties, by name."""
    return {name: getattr(value, "fget", value) for name, value in vars(cls).items() if not name.startswith("_")}


def hints(function):
    """Return the types in a signature. A name that `memcastle.backends` does not export raises `NameError`."""
    return typing.get_type_hints(function, vars(collections.abc) | PUBLIC_NAMES)


def our_classes_in(hint):
    """Yield memcastle's classes that a type mentions, and those of their fields."""
    if isinstance(hint, list):  # The parameters of a Callable.
        inner = hint
    elif isinstance(hint, type) and hint.__module__.startswith("memcastle."):
        yield hint
        has_fields = is_dataclass(hint) or issubclass(hint, tuple)
        inner = typing.get_type_hints(hint).values() if has_fields else []
    else:
        inner = typing.get_args(hint)
    for part in inner:
        yield from our_classes_in(part)


@pytest.mark.parametrize("name", ["Backend", *PARTS])
def test_the_protocol_asks_for_just_what_a_backend_of_version_1_has(name):
    asked = members(getattr(backends, name))
    offered = members(getattr(shelf, "Shelf" if name == "Backend" else f"Shelf{name}"))
    assert asked.keys() == offered.keys(), "add an optional part in palace/optional.py instead"
    for member, function in asked.items():
        assert list(hints(function).items()) == list(hints(offered[member]).items()), member


def test_every_type_that_a_backend_takes_or_returns_is_exported():
    protocols = [backends.Backend, *(getattr(backends, name) for name in PARTS)]
    protocols += [part.protocol for part in OPTIONAL_PARTS]
    functions = [function for protocol in protocols for function in members(protocol).values()]
    functions.append(backends.plan)
    mentioned = set(our_classes_in([hint for function in functions for hint in hints(function).values()]))
    assert {backends.Touch, backends.Addition, backends.TombstoneRecord} <= mentioned
    assert {cls.__name__ for cls in [*mentioned, *protocols] if PUBLIC_NAMES.get(cls.__name__) is not cls} == set()


def test_a_new_user_can_do_everything_on_a_backend_of_version_1(home, embeddings, monkeypatch):
    home.environ["MEMCASTLE_STORE_URL"] = "shelf://nowhere"
    assert home.error("note", "text")["code"] == "store::unknown_backend"
    use_shelf(home, monkeypatch)
    folder = home.write({"a.txt": "the kitten on the shelf", "b.txt": "the broth"})
    home.json("mine", folder)
    assert json.loads(home.run("status")[1])["datastore"]["location"] == f"{home.path}/shelf"

    castle = home.castle
    castle.note("the vehicle is red", wing="notes")
    castle.checkpoint({"items": [{"destination": "general", "content": "we chose shelves"}]})
    queued = castle.embed(detach=True)
    with castle.unattended().working():
        assert castle.jobs.wait(queued.id, 60).status == "completed"
    assert castle.search("car", expand=True)[0].drawer.content == "the vehicle is red"
    assert castle.wake_up().recent_highlights[0].content == "we chose shelves"
    assert castle.reconcile("directory", folder).counts()["filed"] == 2
    assert castle.forgetting.forget(str(folder / "b.txt")).drawers == 1
    assert {finding["status"] for finding in castle.repair(apply=True, redact=True).result["findings"]} == {"ok"}
    assert "error" not in [finding.status for finding in castle.doctor()]

    export = list(castle.export(include_historical=True))
    home.environ["MEMCASTLE_STORE_URL"] += "-again"
    lines = "".join(json.dumps(value) + "\n" for value in export)
    assert home.castle.import_(io.BytesIO(lines.encode())).drawers == 3
    assert home.drawers(historical=True) == drawers_in(export)


def missing_methods(implementation, protocol):
    """Return the methods of a protocol that something lacks. A property stands for a group of methods."""
    missing = []
    for name, member in members(protocol).items():
        found = getattr(implementation, name, None)
        if isinstance(vars(protocol)[name], property):
            missing += missing_methods(found, typing.get_type_hints(member)["return"])
        elif not inspect.ismethod(found):
            missing.append(name)
    return missing


@pytest.mark.parametrize("part", OPTIONAL_PARTS, ids=lambda part: part.name)
def test_an_optional_part_has_a_suite_and_only_a_backend_that_declares_it_is_asked(part, tmp_path):
    protocol = part.protocol
    assert issubclass(suites.BackendSuite, getattr(suites, f"{protocol.__name__}Suite"))
    built_in = part.find(backends.SqlitePalace(tmp_path, "machine"))
    assert missing_methods(built_in, protocol) == []
    older = shelf.open_shelf(f"shelf://{tmp_path}", tmp_path, "machine")
    setattr(older, part.name, "something of its own by that name")
    assert part.find(older) is None


def test_every_filter_is_of_version_1_or_belongs_to_a_part():
    later = {name for part in OPTIONAL_PARTS for name in part.filters}
    assert {field.name for field in fields(backends.Filter)} == VERSION_1_FILTERS | later


@pytest.mark.parametrize("field", fields(backends.Filter), ids=lambda field: field.name)
def test_every_filter_changes_the_sql(field, tmp_path):
    value = {"tags": ("a",), "valid": (1, 2), "metadata": (("a", "b"),), "file": backends.FileNames("a")}.get(
        field.name, "a"
    )
    with SqliteDatabase(tmp_path, "machine").reading() as db:
        assert condition(db, backends.Filter(**{field.name: value})).sql != condition(db, backends.Filter()).sql


def test_a_later_filter_is_refused_unless_the_backend_has_its_part(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class LaterFilter(backends.Filter):
        colour: str | None = None

    monkeypatch.setattr(optional, "OPTIONAL_PARTS", [OptionalPart("colours", object, filters=("colour",))])
    backend = shelf.open_shelf(f"shelf://{tmp_path}", tmp_path, "machine")
    check_filter(backend, LaterFilter(wing="a"))
    with fails("store::unsupported", "`colour`"):
        check_filter(backend, LaterFilter(colour="red"))
    backend.optional_parts = {"colours"}
    backend.colours = object()
    check_filter(backend, LaterFilter(colour="red"))
