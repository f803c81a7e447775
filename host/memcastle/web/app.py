"""Put the pages together into an app, behind the checks that they all share."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memcastle.api.common import refuse, status_of
from memcastle.api.events import ChangeFeed
from memcastle.api.guard import Guard
from memcastle.config.passes import Passes
from memcastle.model.errors import Forbidden, MemcastleError, NotFound
from memcastle.own_jobs import OwnJobs
from memcastle.services.castle import Castle
from memcastle.web import assets, sign_in
from memcastle.web.links import BASE, SIGN_IN
from memcastle.web.pages import (
    correcting,
    diary,
    digest,
    forget,
    graph,
    health,
    home,
    jobs,
    linking,
    memories,
    miners,
    palace,
    search,
    session,
    sources,
    thread,
    thread_tabs,
    timeline,
)
from memcastle.web.renderer import Renderer
from memcastle.web.rendering import render
from memcastle.web.routing import Page
from memcastle.web.sessions import COOKIE, Sessions
from memcastle.web.visit import Fields, Site, Visit, is_from_script

PAGES = [
    *session.pages,
    *home.pages,
    *search.pages,
    *thread.pages,
    *thread_tabs.pages,
    *timeline.pages,
    *graph.pages,
    *memories.pages,
    *correcting.pages,
    *linking.pages,
    *digest.pages,
    *diary.pages,
    *forget.pages,
    *palace.pages,
    *sources.pages,
    *jobs.pages,
    *miners.pages,
    *health.pages,
]  # fmt: skip

_SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Addresses hold the session's key. With `no-referrer`, a browser would hide the `Origin` of our own forms too.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-frame-options": "DENY",
    "x-dns-prefetch-control": "off",
}
_OTHER_ORIGINS = ("cross-site", "same-site")

log = logging.getLogger("memcastle")


def make_pages(castle: Castle, stopping: threading.Event, own_jobs: OwnJobs | None = None) -> ASGIApp:
    """Return the app that serves the pages. `stopping` ends their event streams, and `own_jobs` is as in `Site`."""
    sessions = Sessions(Passes(castle.config.credentials_dir))
    site = Site(castle, sessions, ChangeFeed(castle, stopping), Renderer(), own_jobs)

    def route(path: str, answer: Callable[[Request, Fields], Response], *methods: str) -> Route:
        return Route(path, partial(_on_a_thread, answer), methods=methods)

    root = BASE + "~{key}/"
    unknown = Page("GET", "", _no_such_page, writes=False)
    routes = [
        Route(assets.ROUTE, assets.serve_asset),
        route(SIGN_IN, lambda request, _: sign_in.by_link(site, request), "GET"),
        route(SIGN_IN, partial(sign_in.by_token, site), "POST"),
        *(route(root + page.path, partial(_answer, site, page), page.method) for page in PAGES),
        route(root + "{rest:path}", partial(_answer, site, unknown), "GET", "POST"),
        route("/{rest:path}", lambda request, _: _without_key(request), "GET"),
    ]
    guarded = Guard(Router(routes, redirect_slashes=False), castle.config, needs_token=False)
    return _with_security_headers(guarded)


def beside(api: ASGIApp, pages: ASGIApp) -> ASGIApp:
    """Return an app that gives `/ui` and all under it to `pages`, and the rest to `api`."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and f"{scope['path']}/".startswith(BASE)
        chosen = pages if is_page else api
        await chosen(scope, receive, send)

    return app


def _with_security_headers(inner: ASGIApp) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        await inner(scope, receive, send_with_headers)

    return app


async def _on_a_thread(answer: Callable[[Request, Fields], Response], request: Request) -> Response:
    """Read a request's form, if it has one, and answer it off the event loop."""
    form = Fields()
    if request.method == "POST":
        # The guard has refused any foreign `Origin`. This is for a browser that was set up to send none.
        if request.headers.get("sec-fetch-site") in _OTHER_ORIGINS:
            raise Forbidden("http::origin_refused", "other sites may not send these forms", "Run `memcastle ui`.")
        form = Fields.of_form(await request.body())
    return await run_in_threadpool(answer, request, form)


def _without_key(request: Request) -> Response:
    """Answer an address that belongs to no session, such as a bookmark."""
    if request.url.path == "/" or f"{request.url.path}/".startswith(BASE):
        return sign_in.sign_in_page(request, sign_in.place_asked_for(request))
    return refuse(NotFound("http::not_found", f"only the pages at {BASE} are served here", "A daemon serves the rest."))


def _answer(site: Site, page: Page, request: Request, form: Fields) -> Response:
    """Answer a request for a page, if it comes with both of a session's secrets."""
    session = site.sessions.find(request.path_params["key"], request.cookies.get(COOKIE, ""))
    if session is None:
        return _signed_out(request, form)
    visit = Visit(site, session, request, form)
    try:
        if page.method == "GET" and not is_from_script(request):
            _, position = site.castle.changes()
            visit = replace(visit, position=position)
        if page.writes and visit.castle.mode != "full":
            raise _read_only()
        return page.handler(visit)
    except MemcastleError as error:
        return _error_page(visit, error)
    except Exception:
        log.exception("the page %r failed", page.path)
        help = "This is a bug. The daemon's log, or the terminal of `memcastle ui`, has more."
        return _error_page(visit, MemcastleError("internal", "this page failed", help))


def _signed_out(request: Request, form: Fields) -> Response:
    if request.method != "POST":
        return RedirectResponse(BASE + sign_in.place_asked_for(request), 303)
    error = sign_in.session_ended()
    if is_from_script(request):
        return refuse(error)
    return render(request, "signed_out.html", status_of(error), {"error": error, "form": form})


def _error_page(visit: Visit, error: MemcastleError) -> Response:
    """Return an error as a page or, to the script that sent a form, as JSON that it shows in the form."""
    if visit.request.method == "POST" and is_from_script(visit.request):
        return refuse(error)
    return visit.render("error.html", status_of(error), error=error, is_missing=isinstance(error, NotFound))


def _no_such_page(visit: Visit) -> Response:
    raise NotFound("http::not_found", "there is no such page", "Check the address, or search for what you wanted.")


def _read_only() -> Forbidden:
    help = "Turn off Read-only in the menu. If that is locked, start without `--mode read_only`."
    return Forbidden("mode::forbidden", "these pages are in the read-only mode", help)
