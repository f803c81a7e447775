"""One request of a signed-in browser, and the ways to answer it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from memcastle.api.events import ChangeFeed
from memcastle.model.errors import invalid
from memcastle.model.jobs import Job
from memcastle.model.text import shorten
from memcastle.own_jobs import OwnJobs
from memcastle.services.castle import Castle
from memcastle.web.renderer import Renderer
from memcastle.web.rendering import render
from memcastle.web.sessions import Session, Sessions

REQUESTER = "web"
_MOST_FIELDS = 1_000
_MOST_DIGITS = 15


@dataclass(frozen=True)
class Site:
    """What all the requests to one server share."""

    castle: Castle
    sessions: Sessions
    feed: ChangeFeed
    renderer: Renderer
    own_jobs: OwnJobs | None
    """The jobs that `memcastle ui` is to run itself. A daemon has `None`, since it runs them all."""


class Fields(ImmutableMultiDict[str, str]):
    """The fields of a form or of an address's query. One that is missing counts as blank."""

    @classmethod
    def of_form(cls, body: bytes) -> "Fields":
        """Read a posted form. A browser sends each line break as CRLF, whatever was typed."""
        try:
            pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise invalid(f"the form has more than {_MOST_FIELDS:,} fields", "Reload the page.") from None
        return cls([(name, value.replace("\r\n", "\n")) for name, value in pairs])

    def text(self, name: str) -> str:
        """Return a field as it was typed."""
        return self.get(name, "")

    def optional(self, name: str) -> str | None:
        """Return a field without the spaces around it, or `None` if it is blank."""
        return self.text(name).strip() or None

    def flag(self, name: str) -> bool:
        """Return whether a checkbox is ticked."""
        return self.text(name).strip().lower() not in ("", "0", "false", "off")

    def number(self, name: str) -> int | None:
        """Return a field as a whole number that is not negative, or `None` if it is blank."""
        text = self.optional(name)
        if text is None:
            return None
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            raise invalid(
                f"`{name}` must be a whole number, and not {shorten(text, 40)!r}", "Correct it, or leave it out."
            )
        return int(text)


@dataclass(frozen=True)
class Visit:
    """What a page's function is given."""

    site: Site
    session: Session
    request: Request
    form: Fields
    position: int | None = None
    """Where the feed of changes stood before the page was read. The page's event stream starts there."""

    @cached_property
    def castle(self) -> Castle:
        """The castle, with the session's mode and the limits of a client."""
        return self.site.castle.for_client(REQUESTER, self.session.mode)

    @cached_property
    def query(self) -> Fields:
        return Fields(self.request.query_params.multi_items())

    @property
    def path(self) -> dict[str, str]:
        """The parts of the address that the route has in braces."""
        return self.request.path_params

    @property
    def place(self) -> str:
        """This page's address under the session's root, without its query."""
        return quote(self.request.scope["path"].removeprefix(self.session.root))

    def url(self, *steps: str, **query: object) -> str:
        """Return a page's address, as in `url("thread", id, line=7)`.

        Each step is escaped, so it may be anybody's text. Values that are blank or false are left out, but 0 is not.
        """
        path = self.session.root + "/".join(quote(step, safe="", errors="replace") for step in steps)
        return _with_query(path, query)

    def here(self, **changes: object) -> str:
        """Return this page's address, with some of its query changed or, for `None`, left out."""
        query = {name: self.query.getlist(name) for name in self.query}
        return _with_query(self.session.root + self.place, query | changes)

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        """Return a page. Besides `values`, a template has `visit`, `url`, `here` and `can_write`."""
        notice = ""
        if not is_from_script(self.request):
            notice = self.session.notice
            self.session.notice = ""
        shared = {"visit": self, "url": self.url, "here": self.here, "can_write": self.castle.mode == "full"}
        return render(self.request, template, status, {**shared, "notice": notice, **values})

    def done(self, url: str, notice: str = "") -> Response:
        """Answer a form by sending the browser on to a page, which shows `notice` once."""
        self.session.notice = notice
        return go_to(self.request, url)

    def back(self, notice: str = "") -> Response:
        """Answer a form by going back to the page that it is on."""
        origin = str(self.request.base_url).removesuffix("/")
        came_from = self.request.headers.get("referer", "").removeprefix(origin)
        return self.done(came_from if came_from.startswith(self.session.root) else self.url(), notice)

    def see_through(self, job: Job) -> None:
        """Have a job that was just queued run, even if there is no daemon."""
        if self.site.own_jobs:
            self.site.own_jobs.adopt(job)


def is_from_script(request: Request) -> bool:
    """Return whether a page's own script made the request, so that the person is still on that page."""
    return request.headers.get("x-requested-with") == "fetch"


def go_to(request: Request, url: str) -> Response:
    """Return the answer to a form that has done its work."""
    if is_from_script(request):
        return JSONResponse({"location": url})
    return RedirectResponse(url, 303)


def _with_query(path: str, query: dict[str, object]) -> str:
    given = {name: value for name, value in query.items() if value is not None and value is not False and value != ""}
    text = urlencode(given, doseq=True, errors="replace")
    return f"{path}?{text}" if text else path
