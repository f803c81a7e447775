"""Search, write and forget."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AliasChoices, Field, field_validator

from memcastle import arguments
from memcastle.api.common import Admin, Client, answer, answer_made, page_headers
from memcastle.api.responses import NOTICE_HEADER, PAGE, PAGE_OF_HITS, RANKING_HEADER, creates
from memcastle.api.schemas.palace import Hit, Unforgotten, Written
from memcastle.arguments import Arguments, SearchArguments, with_search_parameters
from memcastle.model.drawers import Drawer
from memcastle.model.errors import invalid
from memcastle.model.forgetting import Forgotten, Tombstone
from memcastle.model.queries import Hits
from memcastle.search.filters import read_where
from memcastle.services.memory.wake_up import WakeUp

router = APIRouter(tags=["memory"])


@with_search_parameters()
class SearchQuery(SearchArguments):
    query: str = ""
    """Words, or a question. A phrase in double quotes must be there as it stands."""
    q: str = Field(default="", exclude=True)
    """Short for `query`."""
    where: list[str] = []
    """KEY=VALUE, about metadata."""

    @field_validator("tags", check_fields=False)
    @classmethod
    def _split(cls, values: list[str]) -> list[str]:
        return [tag for value in values for tag in value.split(",") if tag]


class Span(Arguments):
    since: str = Field(alias="from")
    until: str


class AsOf(Arguments):
    as_of: str


class Between(Arguments):
    between: Span


@with_search_parameters(roles=["filter"])
class SearchFilter(Arguments):
    temporal: Literal["current", "all"] | AsOf | Between = "current"

    def to_keywords(self) -> dict[str, Any]:
        """Return the filter as arguments of `Castle.search`."""
        keywords = self.model_dump(exclude={"temporal"})
        match self.temporal:
            case Between(between=span):
                return keywords | span.model_dump()
            case AsOf(as_of=moment):
                return keywords | {"as_of": moment}
            case _:
                return keywords | {"include_historical": self.temporal == "all"}


@with_search_parameters(roles=["option"])
class SearchBody(Arguments):
    query: str = Field(validation_alias=AliasChoices("query", "text"))
    filter: SearchFilter = SearchFilter()


class DiaryPage(arguments.DiaryQuery):
    cursor: str | None = None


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


@router.get("/recall", response_model=list[Hit], responses=PAGE_OF_HITS, name="recall")
@router.get("/search", response_model=list[Hit], responses=PAGE_OF_HITS)
def search(castle: Client, asked: Annotated[SearchQuery, Query()]) -> Response:
    if not asked.model_fields_set & {"q", "query"}:
        raise invalid("there is no query", "Add ?q=WORDS.")
    return _found(asked.run(castle, query=asked.query or asked.q, where=read_where(asked.where)))


@router.post("/recall", response_model=list[Hit], responses=PAGE_OF_HITS, name="recall_by_body")
@router.post("/search", response_model=list[Hit], responses=PAGE_OF_HITS)
def search_by_body(castle: Client, asked: SearchBody) -> Response:
    return _found(castle.search(**asked.model_dump(exclude={"filter"}), **asked.filter.to_keywords()))


def _found(hits: Hits) -> Response:
    headers = {RANKING_HEADER: hits.ranking, **page_headers(hits)}
    if hits.notices:
        headers[NOTICE_HEADER] = json.dumps(" ".join(hits.notices))[1:-1].replace("\x7f", "")
    return answer(hits, headers=headers)


@router.get("/wake-up", response_model=WakeUp)
def wake_up(castle: Client, asked: Annotated[arguments.Waking, Query()]) -> Response:
    return answer(asked.run(castle))


@router.get("/diary", response_model=list[Drawer], responses=PAGE)
def read_diary(castle: Client, asked: Annotated[DiaryPage, Query()]) -> Response:
    entries = castle.diary.read(**asked.model_dump())
    return answer(entries, headers=page_headers(entries))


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
def undo_forgetting(castle: Admin, asked: Target) -> Unforgotten:
    return Unforgotten(documents=castle.forgetting.undo(asked.target))


@router.get("/tombstones", response_model=list[Tombstone])
def list_tombstones(castle: Client) -> Response:
    return answer(castle.forgetting.tombstones())
