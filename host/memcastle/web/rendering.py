"""Fill in the templates. All that they print is escaped, unless it is `Markup`."""

import zlib
from datetime import UTC, date, datetime, timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from memcastle.model.memories import Memory
from memcastle.model.text import count, one_line, printable
from memcastle.model.times import ago, local_minute
from memcastle.services.memory.annotating import name_importance
from memcastle.web.assets import asset_url
from memcastle.web.markup import is_web_address, render_markdown, with_code_spans, with_highlights, without_marks
from memcastle.web.passages import gist_of, passage_of
from memcastle.wording.common import abbreviate_home, without_code
from memcastle.wording.threads import OPEN_STATES, size_of

THEME_COOKIE = "memcastle_theme"
THEMES = ("system", "light", "dark")

_HUES = 8  # The stylesheet has a class for each.
_LINE_CHARS = 300
_NEAR = timedelta(days=30)


def render(request: Request, template: str, status: int, values: dict[str, Any]) -> HTMLResponse:
    """Return a page, in the theme that the browser has chosen."""
    theme = request.cookies.get(THEME_COOKIE)
    html = _environment.get_template(template).render(values, theme=theme if theme in THEMES else THEMES[0])
    return HTMLResponse(html.encode(errors="replace"), status)


def _moment(when: datetime) -> Markup:
    """Return a time to the minute, in this computer's time zone."""
    return Markup('<time datetime="{}">{}</time>').format(when.isoformat(), local_minute(when))


def _clock(when: datetime) -> str:
    _, _, clock = local_minute(when).partition(" ")
    return clock


def _time_ago(when: datetime | None) -> Markup:
    """Return how long ago a time was or how far ahead it is or, if it is far off, its date."""
    now = datetime.now(UTC)
    words = ago(when, now)
    if when is None:
        return Markup.escape(words)
    if abs(now - when) > _NEAR:
        words, _, _ = local_minute(when).partition(" ")
    return Markup('<time datetime="{}" title="{}">{}</time>').format(when.isoformat(), local_minute(when), words)


def _day(day: date) -> str:
    return f"{day:%A}, {day.day} {day:%B} {day.year}"


def _hue(name: str) -> str:
    """Return the class that gives a name its colour, which is the same on every page."""
    return f"hue-{zlib.crc32(name.encode(errors='replace')) % _HUES}"


_environment = Environment(
    loader=PackageLoader("memcastle.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(asset_url=asset_url, OPEN_STATES=OPEN_STATES, THEMES=THEMES)
_environment.tests.update(web_address=is_web_address)
_environment.filters.update(
    ago=_time_ago,
    as_memory=Memory.of,
    clock=_clock,
    code_spans=with_code_spans,
    counted=count,
    day=_day,
    gist=gist_of,
    highlighted=with_highlights,
    hue=_hue,
    importance=name_importance,
    line=lambda text, chars=_LINE_CHARS: one_line(text, chars),
    markdown=render_markdown,
    moment=_moment,
    number="{:,}".format,
    passage=passage_of,
    path=lambda path: printable(abbreviate_home(path)),
    printable=printable,
    size_of=size_of,
    without_code=without_code,
    without_marks=without_marks,
)
