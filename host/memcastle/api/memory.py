"""Search, write and forget."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AliasChoices, Field, field_validator

from memcastle import arguments
from memcastle.api.common import Admin, Client, answer, answer_made
from memcastle.api.shapes import Hit, Written, creates
from memcastle.arguments import Arguments, Count
from memcastle.model.drawers import Drawer
from memcastle.model.errors import invalid
from memcastle.model.forgetting import Forgotten, Tombstone
from memcastle.model.queries import Hits
from memcastle.search.filters import read_where
from memcastle.services.memory.wake_up import WakeUp

router = APIRouter(tags=["memory"])


class SearchQuery(arguments.Search):
    query: str = ""
    q: str = Field(default="", exclude=True)
    """Short for `query`."""
    where: list[str] = []  # type: ignore[assignment]
    """KEY=VALUE, about metadata."""

    @field_validator("tags")
    @classmethod
    def _split(cls, tags: list[str]) -> list[str]:
        return [tag for each in tags for tag in each.split(",") if tag]


class Span(Arguments):
    since: str = Field(alias="from")
    until: str


class AsOf(Arguments):
    as_of: str


class Between(Arguments):
    between: Span


class SearchFilter(Arguments):
    wing: str | None = None
    room: str | None = None
    project: str | None = None
    source: str | None = None
    source_kind: str | None = None
    tags: list[str] = []
    where: dict[str, arguments.Scalar] = {}
    temporal: Literal["current", "all"] | AsOf | Between = "current"


class SearchBody(Arguments):
    query: str = Field(validation_alias=AliasChoices("query", "text"))
    limit: Count = 10
    ranking: str = "auto"
    expand: bool = False
    filter: SearchFilter = SearchFilter()


class Note(Arguments):
    wing: str
    room: str
    content: str
    uri: str | None = None
    project: str | None = None
    requested_by: str | None = Field(default=None, max_length=100, pattern=r"^[\w.:@ -]+$")


class Forget(Arguments):
    target: str
    """A drawer, a mined path or URL, or a mined source."""
    document: bool = False
    dry_run: bool = False


class Target(Arguments):
    target: str


@router.get("/recall", response_model=list[Hit], name="recall")
@router.get("/search", response_model=list[Hit])
def search(castle: Client, asked: Annotated[SearchQuery, Query()]) -> Response:
    if not asked.model_fields_set & {"q", "query"}:
        raise invalid("there is no query", "Add ?q=WORDS.")
    read: dict[str, Any] = {"query": asked.query or asked.q, "where": read_where(asked.where)}
    return _found(arguments.Search.model_construct(**dict(asked) | read).run(castle))


@router.post("/recall", response_model=list[Hit], name="recall_by_body")
@router.post("/search", response_model=list[Hit])
def search_by_body(castle: Client, asked: SearchBody) -> Response:
    when: dict[str, Any] = {"include_historical": asked.filter.temporal == "all"}
    if not isinstance(temporal := asked.filter.temporal, str):
        when = (temporal.between if isinstance(temporal, Between) else temporal).model_dump()
    filters = asked.filter.model_dump(exclude={"temporal"})
    return _found(castle.search(**asked.model_dump(exclude={"filter"}), **filters, **when))


def _found(hits: Hits) -> Response:
    headers = {"X-MemCastle-Ranking": hits.ranking}
    if hits.notices:
        headers["X-MemCastle-Notice"] = json.dumps(" ".join(hits.notices))[1:-1].replace("\x7f", "")
    return answer(hits, headers=headers)


@router.get("/wake-up", response_model=WakeUp)
def wake_up(castle: Client, asked: Annotated[arguments.Waking, Query()]) -> Response:
    return answer(asked.run(castle))


@router.get("/diary", response_model=list[Drawer])
def read_diary(castle: Client, asked: Annotated[arguments.DiaryQuery, Query()]) -> Response:
    return answer(castle.diary.read(**asked.model_dump()))


@router.post("/diary", response_model=Written, responses=creates(Written))
def write_diary(castle: Client, entry: arguments.DiaryEntry) -> Response:
    written = castle.diary.write(**entry.model_dump())
    return answer_made(written, is_new=written.created)


@router.post("/notes", response_model=Written, responses=creates(Written))
def write_note(castle: Client, note: Note) -> Response:
    drawers = castle.for_client(note.requested_by or "http").drawers
    written = drawers.note(note.wing, note.room, note.content, uri=note.uri, project=note.project)
    return answer_made(written, is_new=written.created)


@router.post("/forget", response_model=Forgotten)
def forget(castle: Admin, asked: Forget) -> Response:
    """Erase every version, for good."""
    act = castle.forgetting.preview if asked.dry_run else castle.forgetting.forget
    return answer(act(asked.target, document=asked.document))


@router.post("/forget/undo")
def undo_forgetting(castle: Admin, asked: Target) -> dict[str, int]:
    return {"documents": castle.forgetting.undo(asked.target)}


@router.get("/tombstones", response_model=list[Tombstone])
def list_tombstones(castle: Client) -> Response:
    return answer(castle.forgetting.tombstones())
