"""The routes that search, write and forget."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AliasChoices, Field, field_validator

from memcastle import arguments
from memcastle.api.common import Admin, Client, answer, answer_created, notice_headers, page_headers
from memcastle.api.responses import PAGE, PAGE_OF_HITS, RANKING_HEADER, creates
from memcastle.api.schemas.palace import Hit, Unforgotten, Written
from memcastle.arguments import Arguments, SearchArguments, with_search_parameters
from memcastle.model.drawers import Drawer
from memcastle.model.errors import invalid
from memcastle.model.forgetting import Forgotten, Tombstone
from memcastle.model.queries import Hits
from memcastle.search.filters import read_where
from memcastle.services.memory.wake_up import WakeUp

router = APIRouter(tags=["memory"])


class FilterQuery(Arguments):
    """The filters that a URL spells otherwise than JSON does."""

    where: list[str] = []
    """KEY=VALUE, about metadata."""

    @field_validator("tags", check_fields=False)
    @classmethod
    def _split_at_commas(cls, values: list[str]) -> list[str]:
        return [tag for tag in ",".join(values).split(",") if tag]


@with_search_parameters()
class SearchQuery(SearchArguments, FilterQuery):
    """A search, as the parameters of a URL."""

    query: str = ""
    """Words, or a question. A phrase in double quotes must be there as it stands."""
    q: str = Field(default="", exclude=True)
    """Short for `query`."""


class Span(Arguments):
    """A span of time that includes `from`, and ends before `until`."""

    since: str = Field(alias="from")
    until: str


class AsOf(Arguments):
    """Search what was current at one time."""

    as_of: str


class Between(Arguments):
    """Search what was current at any time in a span."""

    between: Span


@with_search_parameters(roles=["filter"])
class SearchFilter(Arguments):
    """Which drawers a search is to consider."""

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
    """A search, as a JSON body."""

    query: str = Field(validation_alias=AliasChoices("query", "text"))
    filter: SearchFilter = SearchFilter()


class DiaryPage(arguments.DiaryQuery):
    """Which page of which diary to read."""

    cursor: str | None = None


class Note(Arguments):
    """A note to write."""

    wing: str
    room: str
    content: str
    uri: str | None = None
    project: str | None = None
    requested_by: str | None = Field(default=None, max_length=100, pattern=r"^[\w.:@ -]+$")


class ForgetRequest(Arguments):
    """What to forget. With `document`, a drawer takes its whole document with it."""

    target: str
    """A drawer, a thread, a mined path or URL, a mined source or, with `project`, a project."""
    document: bool = False
    project: bool = False
    dry_run: bool = False


class UndoRequest(Arguments):
    """A target that was forgotten, as its tombstone names it."""

    target: str
    project: bool = False


@router.get("/recall", response_model=list[Hit], responses=PAGE_OF_HITS, name="recall")
@router.get("/search", response_model=list[Hit], responses=PAGE_OF_HITS)
def search(castle: Client, params: Annotated[SearchQuery, Query()]) -> Response:
    """Search the palace, a page of hits at a time."""
    if params.model_fields_set.isdisjoint({"q", "query"}):
        raise invalid("there is no query", "Add ?q=WORDS.")
    hits = params.run(castle, query=params.query or params.q, where=read_where(params.where))
    return _answer_hits(hits)


@router.post("/recall", response_model=list[Hit], responses=PAGE_OF_HITS, name="recall_by_body")
@router.post("/search", response_model=list[Hit], responses=PAGE_OF_HITS)
def search_by_body(castle: Client, body: SearchBody) -> Response:
    """Search the palace, with the query and its filter in the body."""
    options = body.model_dump(exclude={"filter"})
    return _answer_hits(castle.search(**options, **body.filter.to_keywords()))


def _answer_hits(hits: Hits) -> Response:
    headers = {RANKING_HEADER: hits.ranking, **page_headers(hits), **notice_headers(hits.notices)}
    return answer(hits, headers=headers)


@router.get("/wake-up", response_model=WakeUp)
def wake_up(castle: Client, query: Annotated[arguments.WakeUpQuery, Query()]) -> Response:
    """Give an agent its last diary entry, and the project's newest checkpoints, notes and conversations."""
    return answer(query.run(castle))


@router.get("/diary", response_model=list[Drawer], responses=PAGE)
def read_diary(castle: Client, query: Annotated[DiaryPage, Query()]) -> Response:
    """List an agent's diary entries, newest first, a page at a time."""
    entries = castle.diary.read(**query.model_dump())
    return answer(entries, headers=page_headers(entries))


@router.post("/diary", response_model=Written, responses=creates(Written))
def write_diary(castle: Client, entry: arguments.DiaryEntry) -> Response:
    """Write an entry in an agent's diary."""
    written = castle.diary.write(**entry.model_dump())
    return answer_created(written, is_new=written.created)


@router.post("/notes", response_model=Written, responses=creates(Written))
def write_note(castle: Client, note: Note) -> Response:
    """Write a note, unless the room already holds the same text."""
    drawers = castle.for_client(note.requested_by or "http").drawers
    written = drawers.note(note.wing, note.room, note.content, uri=note.uri, project=note.project)
    return answer_created(written, is_new=written.created)


@router.post("/forget", response_model=Forgotten)
def forget(castle: Admin, body: ForgetRequest) -> Response:
    """Erase every version of a drawer, or of what was mined from a place, for good."""
    if body.dry_run:
        return answer(castle.forgetting.preview(body.target, document=body.document, project=body.project))
    return answer(castle.forgetting.forget(body.target, document=body.document, project=body.project))


@router.post("/forget/undo")
def undo_forgetting(castle: Admin, body: UndoRequest) -> Unforgotten:
    """Let what was forgotten be mined again. This does not bring the erased text back."""
    return Unforgotten(documents=castle.forgetting.undo(body.target, project=body.project))


@router.get("/tombstones", response_model=list[Tombstone])
def list_tombstones(castle: Client) -> Response:
    """List what has been forgotten, and is kept from being mined again."""
    return answer(castle.forgetting.tombstones())
