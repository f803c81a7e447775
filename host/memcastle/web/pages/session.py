"""What belongs to the browser's session and not to the palace: its event stream, its mode, its theme and its end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing

from starlette.responses import Response

from memcastle.api.events import EventStream, frames
from memcastle.model.modes import read_mode, stricter
from memcastle.web.links import BASE
from memcastle.web.rendering import THEME_COOKIE, THEMES
from memcastle.web.routing import Pages
from memcastle.web.sessions import COOKIE
from memcastle.web.visit import Visit

_THEME_SECS = 365 * 86_400

pages = Pages()


@pages.get("session")
def check(visit: Visit) -> Response:
    """Answer with nothing. That it answers tells a script that the session holds."""
    return Response()


@pages.get("events")
def events(visit: Visit) -> Response:
    """Stream what changes in the palace, as `/api/events` does, while the session holds and the palace answers."""
    after = visit.query.number("after")
    _, latest = visit.castle.changes()
    position = latest if after is None else min(after, latest)

    async def while_signed_in() -> AsyncIterator[str]:
        async with aclosing(frames(visit.site.feed, position)) as stream:
            async for frame in stream:
                if not await asyncio.to_thread(visit.site.sessions.is_valid, visit.session):
                    return
                yield frame
                if visit.site.feed.is_stalled:
                    return

    return EventStream(while_signed_in())


@pages.post("mode", writes=False)
def choose_mode(visit: Visit) -> Response:
    """Turn the read-only mode on or off. It stays on if the link or the server has it."""
    wanted = read_mode("read_only" if visit.form.flag("read_only") else "full")
    visit.session.mode = stricter(read_mode(visit.session.granted_mode), wanted)
    return visit.back()


@pages.post("theme", writes=False)
def choose_theme(visit: Visit) -> Response:
    """Remember the theme, in a cookie that outlasts the session."""
    response = visit.back()
    theme = visit.form.text("theme")
    if theme in THEMES:
        response.set_cookie(THEME_COOKIE, theme, _THEME_SECS, path=BASE.removesuffix("/"), httponly=True)
    return response


@pages.post("sign-out", writes=False)
def sign_out(visit: Visit) -> Response:
    """End the session."""
    visit.site.sessions.end(visit.session)
    response = visit.done(BASE)
    response.delete_cookie(COOKIE, visit.session.root)
    return response
