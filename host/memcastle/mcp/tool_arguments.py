"""The arguments of the tools that answer in JSON."""

from typing import Annotated, Any

from pydantic import WithJsonSchema

from memcastle import arguments
from memcastle.arguments import Arguments, Count, SearchArguments, with_search_parameters
from memcastle.mcp import remembering
from memcastle.mcp.schemas import flat_schema
from memcastle.model.modes import Mode
from memcastle.services.memory.checkpoints import Payload
from memcastle.services.reading.timeline import FILTER_ROLES

DEFAULT_LISTED = 20


@with_search_parameters()
class Search(SearchArguments):
    """A search."""


@with_search_parameters(without=["room"])
class Recall(SearchArguments):
    """A search of every room."""


class ModeChoice(Arguments):
    """The mode that a session is to have."""

    mode: Mode


class DrawerId(Arguments):
    """Which drawer is meant."""

    drawer_id: str


class DrawerPart(DrawerId):
    """Which part of a drawer to read."""

    offset: Count = 0
    """The character to start at."""


class LinkQuery(DrawerId, arguments.LinkQuery):
    """Which drawer's links to follow, and how far."""


class WakeUpQuery(arguments.WakeUpQuery):
    """Who is waking up, which an agent need not say."""

    agent_identity: str = ""
    """The name under which you keep your diary, if it is not your client's."""


class Read(Arguments):
    """Where to read."""

    id: str
    """An id or short id, a `next` from an earlier answer, a memory's name, a URL, owner/repo#N or PATH[:LINE]."""


@with_search_parameters(roles=FILTER_ROLES)
class TimelineQuery(Arguments):
    """Which threads to list."""

    limit: Count = DEFAULT_LISTED
    cursor: str | None = None


class DigestQuery(Arguments):
    """Whose digest to give."""

    project: str | None = None
    """By default the project that you work in, if known."""


class Remember(remembering.Remember):
    """A memory to save, by a client whose project may be unknown."""

    project: str | None = None
    """By default the project that you work in, if known."""
    tags: list[str] = []


class EntityQuery(Arguments):
    """Which entity to give, or which to list."""

    name: str = ""
    """Any spelling of its name, or its id."""
    as_of: str | None = None
    """Give the facts that held on this date."""
    project: str | None = None
    """Keep to this project. A list is by default of the one that you work in, and of all with the name `*`."""
    limit: Count = DEFAULT_LISTED
    cursor: str | None = None


class FactHistory(Arguments):
    """Whose history to give."""

    relationship_id: str
    """A fact's id or short id."""
    as_of: str | None = None


class Checkpoint(arguments.Checkpoint):
    """A checkpoint, with the form of its payload spelt out for the agent."""

    payload: Annotated[dict[str, Any] | str, WithJsonSchema({"anyOf": [flat_schema(Payload), {"type": "string"}]})]


class JobId(Arguments):
    """Which job is meant."""

    id: str


class JobQuery(Arguments):
    """Which jobs to list."""

    status: str | None = None
    limit: Count = DEFAULT_LISTED


class Named(Arguments):
    """Which miner or trigger is meant."""

    name: str
