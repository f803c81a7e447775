"""The routes that read threads."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Client, answer, notice_headers, page_headers
from memcastle.api.downloads import Download
from memcastle.api.memory import FilterQuery
from memcastle.api.responses import PAGE_WITH_NOTICE
from memcastle.api.schemas.palace import ThreadView
from memcastle.arguments import Arguments, Count, with_search_parameters
from memcastle.model.reading import TimelineEntry
from memcastle.search.filters import read_where
from memcastle.services.reading.timeline import DEFAULT_LIMIT, FILTER_ROLES

router = APIRouter(tags=["memory"])


@with_search_parameters(roles=FILTER_ROLES)
class TimelineQuery(FilterQuery):
    """Which threads to list."""

    limit: Count = DEFAULT_LIMIT
    cursor: str | None = None


class ThreadQuery(Arguments):
    """Which thread to read, and how much of it."""

    reference: str
    """A drawer's id or short id, a session's id, a URL, `owner/repo#N` or a path."""
    around: Count | None = None
    """Only so many exchanges or comments before and after the one that the reference names."""


@router.get("/timeline", response_model=list[TimelineEntry], responses=PAGE_WITH_NOTICE)
def timeline(castle: Client, query: Annotated[TimelineQuery, Query()]) -> Response:
    """List threads, newest first, a page at a time."""
    entries = castle.threads.timeline(where=read_where(query.where), **query.model_dump(exclude={"where"}))
    return answer(entries, headers=page_headers(entries) | notice_headers(entries.notices))


@router.get("/thread", response_model=ThreadView)
def read_thread(castle: Client, query: Annotated[ThreadQuery, Query()]) -> Response:
    """Read a thread in order. The answer is sent as it is read, so it may be of any length."""
    view = castle.threads.read(query.reference, around=query.around)
    return Download((piece.encode() for piece in view.json_pieces(json.dumps)), "application/json", what="a thread")
