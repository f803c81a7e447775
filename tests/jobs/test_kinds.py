"""A kind of job is declared once, and one that is not declared never waits in silence."""

import inspect
import pkgutil
from dataclasses import dataclass

import pytest

from memcastle.api.schemas.jobs import result_schema
from memcastle.model.job_kinds import JOB_KINDS, CheckpointJob, JobKind, read_kind, route_of, routes_offered
from memcastle.model.jobs import new_job
from support.home import fails

# As version 0.1 stored them, with their routes and titles.
STORED = [
    (
        {"type": "mine", "source": "github", "locator": "a/b", "wing": None, "full": False, "options": {"x": "1"}},
        "mine github",
        "mine github a/b",
    ),
    (
        {"type": "mine", "source": "directory", "locator": "/a", "wing": "w", "full": True, "options": {}}
        | {"path": "/a", "miner": "notes", "machine": "here", "yes": True},
        "mine directory on here",
        "mine notes",
    ),
    ({"type": "embed", "model": "toy 1234", "wing": None, "refresh": "missing"}, "embed toy 1234", "embed"),
    ({"type": "audit"}, "audit", "audit"),
    ({"type": "repair", "dry_run": True, "redact": False}, "repair", "repair"),
    ({"type": "checkpoint", "items": 2, "emergency": False}, "checkpoint", "checkpoint"),
]


@dataclass(frozen=True, kw_only=True)
class GreetJob(JobKind):
    type = "greet"
    work = f"{__name__}:run_greet"

    name: str


def run_greet(context, kind, lease, observer):
    lease.result = {"greeting": f"Hello, {kind.name}"}


@pytest.mark.parametrize(("stored", "route", "title"), STORED)
def test_a_released_kind_is_stored_routed_and_titled_as_it_was(stored, route, title):
    job = new_job(stored, "test")
    assert read_kind(stored).to_json() == stored
    assert (job.route, job.title) == (route, title)
    assert route in routes_offered({"source": ["github", "directory"], "model": ["toy 1234"]}, "here")


def test_a_worker_offers_no_route_that_needs_what_it_lacks():
    offered = set(routes_offered({"source": ["directory"], "model": []}, "elsewhere"))
    unserved = [stored["type"] for stored, _, _ in STORED if route_of(stored) not in offered]
    assert unserved == ["mine", "mine", "embed"]


def test_every_kind_in_the_product_is_in_the_table():
    written = {kind for kind in JobKind.__subclasses__() if kind.__module__.startswith("memcastle.")}
    assert written == set(JOB_KINDS.values())


@pytest.mark.parametrize("kind", JOB_KINDS.values())
def test_each_declaration_names_work_and_fields_that_exist(kind):
    names = set(kind.__dataclass_fields__)
    assert set(kind.omitted_if_unset) <= names
    assert kind.needs is None or kind.needs in names
    if kind.work:
        parameters = inspect.signature(pkgutil.resolve_name(kind.work)).parameters
        assert list(parameters) == ["context", "kind", "lease", "observer"]
        assert parameters["kind"].annotation is kind


def test_a_row_in_the_table_is_all_that_a_worker_needs_for_a_new_kind(home, either_backend, monkeypatch):
    monkeypatch.setitem(JOB_KINDS, "greet", GreetJob)
    castle = home.castle
    queued = castle._context.enqueue(GreetJob(name="world"))
    with castle.unattended().working():
        job = castle.jobs.wait(queued.id, 60)
    assert (job.status, job.title, job.result) == ("completed", "greet", {"greeting": "Hello, world"})


def test_the_result_of_a_new_kind_has_a_named_schema_in_rest():
    schema = result_schema(GreetJob).model_json_schema()
    assert (schema["title"], schema["additionalProperties"]) == ("GreetResult", True)


def test_a_kind_that_no_worker_could_run_is_refused_before_it_is_queued(home, either_backend):
    castle = home.castle
    with fails("job::unknown_kind", "greet"):
        castle._context.enqueue(GreetJob(name="world"))
    with fails("input::invalid", "keeps nothing"):
        castle._context.enqueue(CheckpointJob(items=1, emergency=False))
    assert castle.jobs.list() == []


def test_a_kind_or_a_key_of_a_later_version_fails_and_asks_for_an_upgrade(home, either_backend):
    castle = home.castle
    later = {"teleport": {"type": "teleport", "source": "far"}, "depth": {"type": "audit", "depth": 2}}
    queued = {word: castle._context.palace.jobs.add(new_job(kind, "test")) for word, kind in later.items()}
    with castle.unattended().working():
        ended = {word: castle.jobs.wait(job.id, 60) for word, job in queued.items()}
    for word, job in ended.items():
        assert job.status == "failed"
        assert job.error.startswith("memcastle::job::unknown_kind") and repr(word) in job.error
        assert "upgrade this worker" in job.help
    status, shown = home.terminal("job", "show", ended["teleport"].id)
    assert status == 0 and "upgrade this worker" in shown
