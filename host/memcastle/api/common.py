"""What every route uses: its client's castle, and the forms of answers and errors."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.security import HTTPBearer

from memcastle.api.responses import NEXT_CURSOR_HEADER, NOTICE_HEADER
from memcastle.model import errors
from memcastle.model.errors import MemcastleError
from memcastle.model.paging import PagedList
from memcastle.model.serial import to_json
from memcastle.services.castle import Castle

_STATUS_BY_TYPE = {
    errors.InvalidInput: 400,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.SourceFailed: 502,
    errors.StoreFailed: 503,
}
_STATUS_BY_CODE = {
    "auth::unauthorized": 401,
    "http::method_not_allowed": 405,
    "http::too_slow": 408,
    "http::too_large": 413,
    "source::truncated": 400,
    "source::consent_required": 400,
}

# Only for the OpenAPI document: `guard.py` does the checking, before any route is looked for.
BEARER = Depends(HTTPBearer(auto_error=False))


def answer(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Return a response that holds a value's JSON form."""
    return Response(json.dumps(to_json(value)), status, headers, "application/json")


def answer_created(value: Any, *, is_new: bool) -> Response:
    """Return a value with the status 201 if it is new, or 200 if it was there already."""
    return answer(value, 201 if is_new else 200)


def page_headers(page: PagedList[Any]) -> dict[str, str]:
    """Return the header that leads to a list's next page, if it has one. The body stays a plain list."""
    return {NEXT_CURSOR_HEADER: page.next_cursor} if page.next_cursor else {}


def notice_headers(notices: Sequence[str]) -> dict[str, str]:
    """Return the header that holds any notices, as printable ASCII that is escaped like a JSON string."""
    return {NOTICE_HEADER: json.dumps(" ".join(notices))[1:-1]} if notices else {}


def refuse(error: MemcastleError) -> Response:
    """Return the response for an error."""
    status = status_of(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return answer(error.to_json(), status, headers)


def status_of(error: MemcastleError) -> int:
    """Return an error's HTTP status, which follows from its code or, failing that, from its type."""
    code = error.code.removeprefix("memcastle::")
    return _STATUS_BY_CODE.get(code) or _STATUS_BY_TYPE.get(type(error), 500)


def unauthorized(message: str) -> MemcastleError:
    """Return the error for a request that lacks the right token."""
    help = "Send `Authorization: Bearer TOKEN`, with what `memcastle auth token` prints."
    return MemcastleError("auth::unauthorized", message, help)


def require_token(request: Request) -> None:
    """Raise unless the request came with the daemon's token, whatever `auth.enabled` says."""
    if not request.state.has_token:
        raise unauthorized("this needs the daemon's token, even though `auth.enabled` is off")


def _client(
    request: Request, x_memcastle_mode: Annotated[str, Header(description="full, read_only or disabled")] = ""
) -> Castle:
    castle: Castle = request.app.state.castle
    return castle.for_client("http", x_memcastle_mode)


def _admin(request: Request, castle: "Client") -> Castle:
    require_token(request)
    return castle


Client = Annotated[Castle, Depends(_client)]
"""The castle, as the request's mode limits it."""

Admin = Annotated[Castle, Depends(_admin)]
"""The same, for routes that need the token whatever `auth.enabled` says."""
