"""The kinds of job. Each is declared once, here, with its work, its route and its display.

`docs/extending.md` shows how to add one.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any, ClassVar, Literal, Self

from memcastle.model.errors import Conflict
from memcastle.model.text import shorten

Tool = Literal["source", "model", "extractor"]
"""What only some workers have: a source that is enabled there, an embedding model, or an extractor."""


@dataclass(frozen=True, kw_only=True)
class JobKind:
    """What a job is to do. Its fields are all that a worker needs, and are stored as `Job.kind`."""

    type: ClassVar[str]
    """The name under which it is stored and listed."""

    work: ClassVar[str | None]
    """The function that does the job, as `module:name`. It takes the context, the kind, the lease and an observer.

    It is named and not imported, so that a command loads only the work that it does. `None` means that the job runs
    at once or not at all, and cannot be queued.
    """

    needs: ClassVar[Tool | None] = None
    """The field that names what a worker must have. A field `machine`, if set, also ties the job to one computer."""

    shown_results: ClassVar[tuple[str, ...]] = ()
    """The keys of the job's result that `memcastle job show` prints."""

    omitted_if_unset: ClassVar[tuple[str, ...]] = ()
    """The fields that are stored only when they are set, so that a worker which lacks them can run other jobs."""

    @property
    def title(self) -> str:
        """A few words by which lists and logs show the job."""
        return self.type

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Queued jobs whose stored forms are equal are one job."""
        values = asdict(self)
        for name in self.omitted_if_unset:
            if not values[name]:
                del values[name]
        return {"type": self.type, **values}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read the stored form. One with other keys is refused, since leaving a key out would change the job."""
        values = {key: value for key, value in stored.items() if key != "type"}
        declared = {declaration.name: declaration for declaration in fields(cls)}
        for key in values:
            if key not in declared:
                raise _from_a_later_version(f"does not know the key {shorten(key, 80)!r} of a {cls.type} job")
        for key, declaration in declared.items():
            is_required = declaration.default is MISSING and declaration.default_factory is MISSING
            if is_required and key not in values:
                raise _from_a_later_version(f"cannot run a {cls.type} job that has no {key!r}")
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class MineJob(JobKind):
    """Run a source, and file what it yields."""

    type = "mine"
    work = "memcastle.services.mining.mine:run_queued"
    needs = "source"
    omitted_if_unset = ("path", "miner", "machine", "yes")

    source: str
    locator: str | None = None
    wing: str | None = None
    full: bool = False
    options: dict[str, str] = field(default_factory=dict)
    path: str | None = None
    """The locator again, for a folder that is mined with the default source."""
    miner: str | None = None
    """The saved miner that this is a run of."""
    machine: str | None = None
    yes: bool = False
    """The user has agreed beforehand to whatever the run would ask."""

    @property
    def place(self) -> str:
        """What is mined, as the user would type it."""
        return self.path or f"{self.source} {self.locator or ''}".strip()

    @property
    def title(self) -> str:
        return f"{self.type} {self.miner or self.place}"


@dataclass(frozen=True, kw_only=True)
class EmbedJob(JobKind):
    """Give vectors to the drawers that lack them."""

    type = "embed"
    work = "memcastle.services.memory.embed:run_embed"
    needs = "model"
    shown_results = ("passages", "embedded")
    omitted_if_unset = ("profile", "owners")

    model: str
    """The model's name, with a digest of the settings that decide its vectors."""
    wing: str | None = None
    refresh: str = "missing"
    profile: str | None = None
    """The name of the profile where the job was made. A worker goes by `model`, and may have another name for it."""
    owners: list[str] = field(default_factory=list)
    """The identities whose drawers to embed, if not all. An empty id stands for what was written and not mined."""

    @property
    def title(self) -> str:
        return f"{self.type} {self.profile}" if self.profile else self.type


@dataclass(frozen=True, kw_only=True)
class ExtractJob(JobKind):
    """Find the entities and facts in the drawers that have not been read for them."""

    type = "extract"
    work = "memcastle.services.graph.extract:run_extract"
    needs = "extractor"
    shown_results = ("entities", "relations", "failed")

    extractor: str
    """The name of the built-in extractor, or that of a provider which is to read after it."""
    wing: str | None = None
    project: str | None = None
    refresh: bool = False
    retry: bool = True
    """Whether it also reads the drawers on which an earlier job has failed."""


@dataclass(frozen=True, kw_only=True)
class AuditJob(JobKind):
    """Check all that is derived from the texts."""

    type = "audit"
    work = "memcastle.services.health.repair:run_audit"


@dataclass(frozen=True, kw_only=True)
class RepairJob(JobKind):
    """Rebuild all that is derived from the texts and, with `redact`, redact them again."""

    type = "repair"
    work = "memcastle.services.health.repair:run_repair"
    shown_results = ("redacted",)

    dry_run: bool
    redact: bool


@dataclass(frozen=True, kw_only=True)
class CheckpointJob(JobKind):
    """Save an agent's checkpoint. The job keeps none of its text, which `forget` could not reach there."""

    type = "checkpoint"
    work = None
    shown_results = ("items", "duplicates")

    items: int
    emergency: bool


JOB_KINDS: dict[str, type[JobKind]] = {
    kind.type: kind for kind in (MineJob, EmbedJob, ExtractJob, AuditJob, RepairJob, CheckpointJob)
}


def read_kind(stored: Mapping[str, Any]) -> JobKind:
    """Return the typed form of a `Job.kind`, or raise `job::unknown_kind`."""
    kind = JOB_KINDS.get(stored["type"])
    if kind is None:
        raise _from_a_later_version(f"does not know jobs of the kind {shorten(stored['type'], 80)!r}")
    return kind.from_json(stored)


def route_of(stored: Mapping[str, Any]) -> str:
    """Return the route of a `Job.kind`, such as `mine github`. A worker takes the jobs whose routes it offers."""
    kind = JOB_KINDS.get(stored["type"])
    tool = stored.get(kind.needs) if kind and kind.needs else None
    return _route(stored["type"], tool, stored.get("machine"))


def routes_offered(tools: Mapping[Tool, Collection[str]], machine: str) -> Iterator[str]:
    """Yield the route of every job that a worker on `machine`, with these tools, can run."""
    for kind in JOB_KINDS.values():
        can_be_tied = any(declaration.name == "machine" for declaration in fields(kind))
        for tool in tools.get(kind.needs, ()) if kind.needs else [None]:
            yield _route(kind.type, tool, None)
            if can_be_tied:
                yield _route(kind.type, tool, machine)


def _route(type: str, tool: str | None, machine: str | None) -> str:
    words = [type]
    if tool:
        words.append(tool)
    if machine:
        words.append(f"on {machine}")
    return " ".join(words)


def _from_a_later_version(cause: str) -> Conflict:
    help = "A later version has probably queued it: upgrade this worker, then use `memcastle job retry`."
    return Conflict("job::unknown_kind", f"this memcastle {cause}", help)
