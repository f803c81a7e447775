"""The requests that REST and MCP both take. Their descriptions are what an agent reads."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import MISSING
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from memcastle.config.automation import option_text
from memcastle.model.errors import InvalidInput, invalid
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


class Arguments(BaseModel):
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
        return castle.search(**self.model_dump() | overrides)


def with_search_parameters(
    *, roles: Container[str] = ("option", "filter", "validity"), without: Container[str] = ()
) -> Callable[[type[Model]], type[Model]]:
    """Return a decorator that gives a model a field for each parameter of `SearchRequest` that it lacks."""

    def add_fields(model: type[Model]) -> type[Model]:
        added: dict[str, Any] = {}
        for name, type, about, default in PARAMETERS:
            if about.role in roles and name not in without and name not in model.model_fields:
                wire_default = _WIRE_DEFAULTS.get(type, ... if default is MISSING else default)
                field = Field(wire_default, alias=about.wire_name, description=about.help)
                added[name] = (_WIRE_TYPES.get(type, type), field)
        return create_model(model.__name__, __base__=model, __module__=model.__module__, **added)

    return add_fields


class Linking(Arguments):
    to: str | None = None
    """The id of another drawer, to find a shortest path to."""
    depth: int | None = None
    """Links to follow, up to 6."""
    limit: Count = 50


class Waking(Arguments):
    agent_identity: str
    """The name under which you keep your diary."""
    wing: str | None = None
    """The wing of your diary. Without it, no entry is given."""
    project: str | None = None
    """Whose conversations and notes to give. By default the project that you work in, if known."""
    max_items: Count = 10
    max_bytes: Count = 8_192

    def run(self, castle: Castle) -> WakeUp:
        return castle.wake_up(**self.model_dump())


class DiaryEntry(Arguments):
    agent_identity: str
    wing: str
    content: str


class DiaryQuery(Arguments):
    agent_identity: str
    wing: str
    limit: Count = 20


class Checkpoint(Arguments):
    payload: dict[str, Any] | str
    emergency: bool = False
    """Your context is about to be lost."""


class MineTarget(Arguments):
    path: str | None = None
    """The absolute path of a folder or file. Give this or `source`."""
    source: str | None = None
    locator: str | None = None
    """What the source is to read. Left out, its default place."""
    options: Options = {}

    def place(self) -> tuple[str, str | None, Options]:
        from memcastle.catalog.entries import DEFAULT_SOURCE

        if self.path is not None and self.source is None and self.locator is None:
            return DEFAULT_SOURCE, self.path, self.options
        if self.path is None and self.source is not None:
            return self.source, self.locator, self.options
        raise invalid("give either `path`, or `source` and perhaps `locator`", "Leave one out.")


class Mine(MineTarget):
    miner: str | None = None
    """A saved miner to run, in place of `path` or `source`."""
    wing: str | None = None
    full: bool = False
    """Ignore the cursor, and look for deletions."""

    def run(self, castle: Castle, priority: int = 0) -> Job:
        flags: dict[str, Any] = {"full": self.full, "detach": True, "priority": priority}
        if self.miner is None:
            return castle.mine(*self.place(), wing=self.wing, **flags)
        if (self.path, self.source, self.locator, self.wing) != (None,) * 4:
            raise invalid("a saved miner has its own source, place and wing", "Give `miner` alone.")
        return castle.miners.run(self.miner, self.options, **flags)


def refusal(errors: Any, help: str) -> InvalidInput:
    """From pydantic's list of faults. Their values are left out, since one may be a secret."""
    is_http = not isinstance(errors, ValidationError)
    first = errors[0] if is_http else errors.errors()[0]
    parts = [str(part) for part in first["loc"]]
    parts = parts[1:] if parts[:1] in (["body"], ["query"], ["path"]) and is_http else parts
    where = ".".join(part for part in parts if "[" not in part)  # Those name a union's members.
    cause = str(first["msg"]).removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        cause = "is not a known argument"
    elif first["type"] == "json_invalid":
        where, cause = "", f"is not JSON: {first['ctx']['error']}, at character {where}"
    elif isinstance(first.get("input"), bytes):
        cause = "is not marked `Content-Type: application/json`"
    return invalid(shorten(f"{where or 'the body'}: {cause}", 300), help)
