"""Trade a one-time link, or the daemon's token, for a session."""

import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from memcastle.api.common import refuse
from memcastle.config.token import Token
from memcastle.model import limits
from memcastle.model.errors import MemcastleError
from memcastle.web.links import BASE, use_link
from memcastle.web.rendering import render
from memcastle.web.sessions import COOKIE, Session
from memcastle.web.visit import Fields, Site, go_to, is_from_script

_ROOT = re.compile(rf"{BASE.removesuffix('/')}(?:/~[^/]*)?/*")
_PLACE = re.compile(r"[a-z][!-~]*")
_NEW_LINK = "Run `memcastle ui` for a new link."


def session_ended() -> MemcastleError:
    """Return the error for a form whose session is gone."""
    return MemcastleError(
        "auth::unauthorized", "this browser is no longer signed in", f"{_NEW_LINK} Then reload this page."
    )


def place_asked_for(request: Request) -> str:
    """Return a request's address and query, without the root of any session."""
    path = request.scope["raw_path"].decode("latin-1")
    query = request.scope["query_string"].decode("latin-1")
    root = _ROOT.match(path)
    place = path[root.end() :] if root else ""
    return _checked(f"{place}?{query}" if query else place)


def _checked(place: str) -> str:
    """Return a place to go on to, or that of the home page if it could lead anywhere but to one of our pages."""
    return place if _PLACE.fullmatch(place) else ""


def sign_in_page(request: Request, place: str, error: MemcastleError | None = None) -> Response:
    """Return the page that says how to sign in. Its script goes on to `place` if the browser has a session."""
    return render(request, "sign_in.html", 401 if error else 200, {"place": place, "error": error})


def by_link(site: Site, request: Request) -> Response:
    """Sign in with the code of a one-time link."""
    code = request.query_params.get("code")
    if code is None or request.method == "HEAD":
        return sign_in_page(request, "")
    mode = use_link(site.sessions.passes, code)
    if mode is None:
        cause = f"this link has been used, or is more than {limits.WEB_LINK_SECS // 60} minutes old"
        return sign_in_page(request, "", MemcastleError("web::link_expired", cause, _NEW_LINK))
    session = site.sessions.begin(mode)
    response: Response = RedirectResponse(session.root, 303)
    if request.headers.get("sec-fetch-site") == "cross-site":
        # A redirect would still count as coming from that site, and so go without the cookie.
        response = render(request, "entering.html", 200, {"root": session.root})
    return _with_cookie(request, response, session)


def by_token(site: Site, request: Request, form: Fields) -> Response:
    """Sign in with the daemon's token."""
    place = _checked(form.text("place"))
    if not Token(site.castle.config).accepts(form.text("token").strip().encode()):
        help = "`memcastle auth token` prints it, and `memcastle ui` signs you in without it."
        error = MemcastleError("auth::unauthorized", "that is not the token", help)
        return refuse(error) if is_from_script(request) else sign_in_page(request, place, error)
    session = site.sessions.begin("full")
    return _with_cookie(request, go_to(request, session.root + place), session)


def _with_cookie(request: Request, response: Response, session: Session) -> Response:
    response.set_cookie(
        COOKIE,
        session.cookie,
        max_age=limits.WEB_SESSION_SECS,
        path=session.root,
        secure=request.headers.get("origin", "").startswith("https://"),  # Behind a proxy that adds TLS.
        httponly=True,
        samesite="strict",
    )
    return response
