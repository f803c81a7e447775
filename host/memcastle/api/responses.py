"""Declare what a route answers beyond its `response_model`. Each value here is for a route's `responses`."""

from typing import Any

Responses = dict[int | str, dict[str, Any]]

NEXT_CURSOR_HEADER = "X-MemCastle-Next-Cursor"
RANKING_HEADER = "X-MemCastle-Ranking"
NOTICE_HEADER = "X-MemCastle-Notice"

BINARY = {"schema": {"type": "string", "format": "binary"}}
"""The content of a body that is an archive."""


def _header(description: str, *, required: bool = False) -> dict[str, Any]:
    return {"description": description, "required": required, "schema": {"type": "string"}}


_PAGE_HEADERS = {NEXT_CURSOR_HEADER: _header("Sent if there may be more. Ask again, with this as `cursor`.")}
_FILTER_HEADERS = {NOTICE_HEADER: _header("The filters that nothing passes, escaped as in a JSON string.")}
_SEARCH_HEADERS = {
    RANKING_HEADER: _header("The ranking that was used.", required=True),
    NOTICE_HEADER: _header("What kept the ranking from being a better one, escaped as in a JSON string."),
}

PAGE: Responses = {200: {"headers": _PAGE_HEADERS}}
"""For a list that comes a page at a time."""

PAGE_WITH_NOTICE: Responses = {200: {"headers": _PAGE_HEADERS | _FILTER_HEADERS}}

PAGE_OF_HITS: Responses = {200: {"headers": _PAGE_HEADERS | _SEARCH_HEADERS}}


def creates(model: object) -> Responses:
    """Declare the 201 of a route that answers 200 if the thing was there already."""
    return {201: {"model": model, "description": "Created. With 200, it was there already."}}


def streams(item: object, media_type: str, description: str, *, archive_type: str | None = None) -> Responses:
    """Declare a stream by the schema of one line or event, and any archive that may be asked for in its place."""
    # FastAPI adds the model to the schema of a string, unless that type is overridden.
    content: dict[str, Any] = {media_type: {"schema": {"type": "object"}}}
    if archive_type:
        content[archive_type] = BINARY
    return {200: {"model": item, "description": description, "content": content}}
