"""The page of a thread: a conversation, an issue, a file or a note, opened at the hit."""

from starlette.responses import Response

from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.reading import Thread, ThreadView
from memcastle.web.blocks import Style, is_markdown_file
from memcastle.web.messages import Target, messages_of
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording.threads import unit_of

_WHOLE_UP_TO_BYTES = 100 * limits.KIB
_AROUND = 3
_STRETCH = 12
_MOST_MARKED_WORDS = 50

pages = Pages()


@pages.get("thread/{id}")
def thread(visit: Visit) -> Response:
    """Show a short thread whole, and of a long one the stretch around the hit, with links to the rest."""
    view = _read(visit)
    words = visit.query.text("mark").lower().split()[:_MOST_MARKED_WORDS]
    drawer = visit.castle.drawers.get(view.thread.drawer)
    target = Target(words, _line_at(drawer, visit.query.number("at")), visit.query.number("line") or view.hit_line)
    marks_hit = "start" not in visit.query and (any(target) or _is_past_the_start(view))
    total = view.thread.documents if view.thread.documents > 1 else view.thread.drawers
    style = Style(view.thread, as_source=visit.query.flag("source"))
    return visit.render(
        "thread.html",
        view=view,
        thread=view.thread,
        drawer=drawer,
        messages=messages_of(view, _before(visit, view), target if marks_hit else None, style, visit.site.renderer),
        fingerprint=_fingerprint(view.thread),
        words=words,
        is_markdown_file=is_markdown_file(view.thread),
        unit=unit_of(view.thread),
        earlier_url=visit.here(start=max(view.earlier - _STRETCH, 0), count=min(view.earlier, _STRETCH)),
        later_url=visit.here(start=total - view.later, count=None),
        end_url=visit.url("thread", view.thread.drawer, start=max(total - _STRETCH, 0)) + "#end",
    )


@pages.get("thread/{id}/changed")
def changed(visit: Visit) -> Response:
    """Tell an open page whether its thread is still as it was `seen`, without rendering the text again."""
    thread = visit.castle.threads.read(visit.path["id"], around=0).thread
    return visit.render("thread_changed.html", has_changed=_fingerprint(thread) != visit.query.text("seen"))


def _fingerprint(thread: Thread) -> str:
    return f"{thread.drawers}-{thread.bytes}"


def _read(visit: Visit) -> ThreadView:
    threads = visit.castle.threads
    reference = visit.path["id"]
    start = visit.query.number("start")
    if start is not None:
        count = min(visit.query.number("count") or _STRETCH, _STRETCH)
        return threads.read(reference, start=start, count=count)
    if visit.query.flag("brief"):
        return threads.read(reference, around=1)
    view = threads.read(reference, around=_AROUND)
    if view.thread.bytes <= _WHOLE_UP_TO_BYTES and (view.earlier or view.later):
        return threads.read(reference)
    return view


def _before(visit: Visit, view: ThreadView) -> ThreadView | None:
    """Return what comes before a view that starts inside a document. Only a thread of one document is cut so."""
    if view.thread.documents > 1 or not view.earlier:
        return None
    return visit.castle.threads.read(view.thread.drawer, start=0, count=view.earlier)


def _line_at(drawer: Drawer, offset: int | None) -> str | None:
    """Return the line of a drawer's text in which an offset lies."""
    if offset is None:
        return None
    _, _, start = drawer.content[:offset].rpartition("\n")
    rest, _, _ = drawer.content[offset:].partition("\n")
    return start + rest


def _is_past_the_start(view: ThreadView) -> bool:
    """Return whether the address names a later part of the thread than its first."""
    first = next(iter(view.turns), None)
    return view.has_hit and (view.earlier > 0 or (first is not None and not first.is_hit))
