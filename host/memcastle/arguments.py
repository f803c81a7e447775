"""The requests that REST and MCP both take. The descriptions of their fields are what an agent reads."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.config.automation import option_text
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.frozen import REQUIRED
from memcastle.model.jobs import Job
from memcastle.model.queries import Hits
from memcastle.model.text import shorten
from memcastle.search.filters import When
from memcastle.search.request import PARAMETERS
from memcastle.services.castle import Castle
from memcastle.services.memory.wake_up import WakeUp

Options = dict[str, Annotated[str, BeforeValidator(option_text)]]
Scalar = str | bool | int | float
Count = Annotated[int, Field(ge=0)]

_REQUEST_PARTS = ("body", "query", "path")
_MESSAGE_CHARS = 300


class Arguments(BaseModel):
    """The base of every request. It refuses unknown keys, and describes each field by the field's docstring."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


Model = TypeVar("Model", bound=Arguments)

# JSON has no dates or tuples, and an empty list or object stands for none.
_WIRE_TYPES: dict[Any, Any] = {
    int: Count,
    When: str | None,
    Sequence[str]: list[str],
    Mapping[str, object] | None: dict[str, Scalar],
}
_WIRE_DEFAULTS: dict[Any, Any] = {Sequence[str]: [], Mapping[str, object] | None: {}}


class SearchArguments(Arguments):
    """The base of the requests that `with_search_parameters` fills in."""

    def run(self, castle: Castle, **overrides: Any) -> Hits:
        """Run the search, with `overrides` in place of the fields of their names."""
        keywords = self.model_dump() | overrides
        return castle.search(**keywords)


def with_search_parameters(
    *, roles: Container[str] = ("option", "filter", "validity"), without: Container[str] = ()
) -> Callable[[type[Model]], type[Model]]:
    """Return a decorator that gives a model a field for each parameter of `SearchRequest` that it lacks.

    It adds only those that have one of the `roles`, and are not named in `without`.
    """

    def add_fields(model: type[Model]) -> type[Model]:
        added: dict[str, Any] = {}
        for name, annotation, about, default in PARAMETERS:
            if about.role not in roles or name in without or name in model.model_fields:
                continue
            if default is REQUIRED:
                default = ...  # For pydantic, this means that the field is required.
            field = Field(_WIRE_DEFAULTS.get(annotation, default), alias=about.wire_name, description=about.help)
            added[name] = (_WIRE_TYPES.get(annotation, annotation), field)
        return create_model(model.__name__, __base__=model, __module__=model.__module__, __doc__=model.__doc__, **added)

    return add_fields


class LinkQuery(Arguments):
    """How far to follow a drawer's links."""

    to: str | None = None
    """The id of another drawer, to find a shortest path to."""
    depth: int | None = None
    """Links to follow, up to 6."""
    limit: Count = 50


class WakeUpQuery(Arguments):
    """Who is waking up, and how much to give them."""

    agent_identity: str
    """The name under which you keep your diary."""
    wing: str | None = None
    """The wing of your diary. Without it, no entry is given."""
    project: str | None = None
    """Whose conversations and notes to give. By default the project that you work in, if known."""
    max_items: Count = 10
    max_bytes: Count = 8_192

    def run(self, castle: Castle) -> WakeUp:
        """Return what the agent is to know as it starts."""
        return castle.wake_up(**self.model_dump())


class DiaryEntry(Arguments):
    """An entry to write in an agent's diary."""

    agent_identity: str
    wing: str
    content: str


class DiaryQuery(Arguments):
    """Whose diary to read."""

    agent_identity: str
    wing: str
    limit: Count = 20


class Checkpoint(Arguments):
    """The items that an agent saves together, as an object or as its JSON text."""

    payload: dict[str, Any] | str
    emergency: bool = False
    """Your context is about to be lost."""


class MineTarget(Arguments):
    """What to mine or to reconcile: a `path`, or a `source` and perhaps its `locator`."""

    path: str | None = None
    """The absolute path of a folder or file. Give this or `source`."""
    source: str | None = None
    locator: str | None = None
    """What the source is to read. Left out, its default place."""
    options: Options = {}

    def source_and_locator(self) -> tuple[str, str | None]:
        """Return the source and its locator, which for a `path` are the default source and that path."""
        if self.path is not None and self.source is None and self.locator is None:
            return DEFAULT_SOURCE, self.path
        if self.path is None and self.source is not None:
            return self.source, self.locator
        raise invalid("give either `path`, or `source` and perhaps `locator`", "Leave one out.")


class Mine(MineTarget):
    """A mine to queue, of a target or of a saved miner."""

    miner: str | None = None
    """A saved miner to run, in place of `path` or `source`."""
    wing: str | None = None
    full: bool = False
    """Ignore the cursor, and look for deletions."""

    def run(self, castle: Castle, priority: int = 0) -> Job:
        """Queue the mine, and return its job."""
        if self.miner is None:
            source, locator = self.source_and_locator()
            return castle.mine(
                source, locator, self.options, wing=self.wing, full=self.full, detach=True, priority=priority
            )
        if any(value is not None for value in (self.path, self.source, self.locator, self.wing)):
            raise invalid("a saved miner has its own source, place and wing", "Give `miner` alone.")
        return castle.miners.run(self.miner, self.options, full=self.full, detach=True, priority=priority)


def invalid_arguments(errors: Any, help: str) -> InvalidInput:
    """Return the error for the first problem that pydantic found. It leaves out the value, which may be a secret.

    `errors` is a `ValidationError`, or FastAPI's list of problems, whose locations start with a part of the request.
    """
    is_http = not isinstance(errors, ValidationError)
    first = errors[0] if is_http else errors.errors()[0]
    parts = [str(part) for part in first["loc"]]
    if is_http and parts and parts[0] in _REQUEST_PARTS:
        parts = parts[1:]
    where = ".".join(part for part in parts if "[" not in part)  # A part with a bracket names a union's member.

    cause = str(first["msg"]).removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        cause = "is not a known argument"
    elif first["type"] == "json_invalid":
        # The location of this error is a position in the text, and not a field.
        cause = f"is not JSON: {first['ctx']['error']}, at character {where}"
        where = ""
    elif isinstance(first.get("input"), bytes):
        cause = "is not marked `Content-Type: application/json`"
    return invalid(shorten(f"{where or 'the body'}: {cause}", _MESSAGE_CHARS), help)
