"""The routes that write and correct memories, and the digest."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Client, answer, page_headers
from memcastle.api.responses import PAGE
from memcastle.arguments import Arguments, Count
from memcastle.model import digest
from memcastle.model.memories import RELATED_TO, Memory

router = APIRouter(tags=["memory"])


class Acting(Arguments):
    """A change that an agent may make in its own name."""

    agent: str | None = None
    """The agent that does this. Without it, the user does."""


class MemoryChanges(Acting):
    """What to say about a memory. What is left out stays, and an empty text clears."""

    type: str | None = None
    """Such as `decision`, `preference` or `correction`."""
    description: str | None = None
    importance: float | str | None = None
    """From 0 to 1, or `low`, `normal`, `high` or `critical`."""
    pinned: bool | None = None


class NewMemory(MemoryChanges):
    """A memory to save."""

    content: str
    name: str | None = None
    """Other memories link to it as `[[name]]`."""
    tags: list[str] = []
    project: str | None = None
    """Without it, the memory holds in every project."""


class Retraction(Acting):
    """Why a memory is taken back."""

    reason: str | None = None


class Supersession(Retraction):
    """What replaces a memory: either new `content`, or the memory that `by` names."""

    content: str | None = None
    by: str | None = None
    description: str | None = None


class MemoryQuery(Arguments):
    """Which memories to list."""

    project: str | None = None
    """Those of no project are listed with it."""
    type: str | None = None
    pinned: bool = False
    include_historical: bool = False
    limit: Count = 50
    cursor: str | None = None


class NewLink(Arguments):
    """A link to another memory."""

    to: str
    kind: str = RELATED_TO
    """`related-to`, `builds-on`, `contradicts` or `child-of`."""


class DigestQuery(Arguments):
    """Which digest to make."""

    project: str | None = None
    everyone: bool = False
    """Quote other people too, and not only the user and their agents."""
    max_chars: Count | None = None
    """The length to which `page` is fitted."""


@dataclass(frozen=True)
class Linked:
    """`created` is false if the two were linked so already."""

    created: bool


@dataclass(frozen=True)
class Unlinked:
    """How many links were removed."""

    removed: int


@dataclass(frozen=True, kw_only=True)
class Digest(digest.Digest):
    """A project's current state, as lists and as a page of Markdown."""

    page: str


@router.get("/memories", response_model=list[Memory], responses=PAGE)
def list_memories(castle: Client, query: Annotated[MemoryQuery, Query()]) -> Response:
    """List memories, newest first, a page at a time."""
    memories = castle.memories.list(**query.model_dump())
    return answer(memories, headers=page_headers(memories))


@router.post("/memories", response_model=Memory)
def remember(castle: Client, body: NewMemory) -> Response:
    """Save a memory. Text that the same writer has saved there is not stored twice."""
    return answer(castle.memories.remember(**body.model_dump()))


@router.get("/memories/{reference}", response_model=Memory)
def get_memory(castle: Client, reference: str) -> Response:
    """Show a memory by its id, its short id or its name. `drawers/{id}` has its links and its history."""
    return answer(castle.memories.get(reference))


@router.patch("/memories/{reference}", response_model=Memory)
def set_memory(castle: Client, reference: str, body: MemoryChanges) -> Response:
    """Change the type, description, importance or pin of a memory, or of any drawer."""
    return answer(castle.memories.set(reference, **body.model_dump()))


@router.post("/memories/{reference}/supersede", response_model=Memory)
def supersede_memory(castle: Client, reference: str, body: Supersession) -> Response:
    """Replace a memory, and answer with the one that now holds. The old text stays in history."""
    return answer(castle.memories.supersede(reference, **body.model_dump()))


@router.post("/memories/{reference}/retract", response_model=Memory)
def retract_memory(castle: Client, reference: str, body: Retraction | None = None) -> Response:
    """Take back a memory that is wrong. It stays in history."""
    return answer(castle.memories.retract(reference, **(body or Retraction()).model_dump()))


@router.post("/memories/{reference}/restore", response_model=Memory)
def restore_memory(castle: Client, reference: str) -> Response:
    """Make the text of a superseded or retracted memory current again."""
    return answer(castle.memories.restore(reference))


@router.post("/memories/{reference}/links", response_model=Linked)
def link_memories(castle: Client, reference: str, body: NewLink) -> Response:
    """Link a memory to another."""
    return answer({"created": castle.memories.link(reference, body.to, body.kind)})


@router.delete("/memories/{reference}/links/{other}", response_model=Unlinked)
def unlink_memories(castle: Client, reference: str, other: str, kind: str | None = None) -> Response:
    """Remove the links between two memories, or those of one kind."""
    return answer({"removed": castle.memories.unlink(reference, other, kind)})


@router.get("/digest", response_model=Digest)
def get_digest(castle: Client, query: Annotated[DigestQuery, Query()]) -> Response:
    """Show a project's current state."""
    found = castle.digest(query.project, everyone=query.everyone)
    return answer(found.to_json() | {"page": found.markdown(query.max_chars)})
