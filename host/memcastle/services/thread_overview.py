"""Describe the thread that a drawer is in: its subject, origin, state and size."""

from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.reading import Outline, Thread
from memcastle.model.text import shorten
from memcastle.model.times import to_datetime, to_micros
from memcastle.model.turns import metadata_text
from memcastle.palace.backend import Backend
from memcastle.palace.optional import READING

_SUBJECT_CHARS = 200
_TELLING_WORDS = 3  # A shorter prompt, such as `hi` or `/model`, says little about its conversation.
_TELLING_CHARS = 16  # The same, for scripts without spaces.


class Overview(NamedTuple):
    """A thread, and where in it the drawer lies by which it was found."""

    thread: Thread
    first: Drawer
    """The drawer with which the thread starts."""
    documents_before: int


def overview_of(palace: Backend, drawer: Drawer) -> Overview | None:
    """Describe a drawer's thread, or return `None` if the drawer has been forgotten meanwhile."""
    if drawer.source.origin is None:
        outline: Outline | None = _outline_of_written(drawer)
    else:
        outline = READING.require(palace, "read a thread").outline(drawer.id)
    if outline is None:
        return None
    first = drawer if outline.first_drawer == drawer.id else palace.drawers.get(outline.first_drawer)
    if first is None:
        return None
    origin = first.source.origin
    thread = Thread(
        id=(origin.thread or origin.document) if origin else first.id,
        drawer=drawer.id,
        short_id=drawer.short_id,
        subject=shorten(" ".join(_subject(outline, first).split()), _SUBJECT_CHARS),
        kind=first.source.kind,
        source=origin.source if origin else None,
        project=first.project,
        uri=first.source.uri,
        folder=metadata_text(first, "cwd") if first.source.kind == "transcript" else None,
        state=metadata_text(first, "thread_state") or metadata_text(first, "state"),
        labels=_labels(first),
        first_at=to_datetime(outline.first_at),
        last_at=to_datetime(outline.last_at),
        documents=outline.documents,
        drawers=outline.drawers,
        bytes=outline.bytes,
    )
    return Overview(thread, first, outline.documents_before)


def _outline_of_written(drawer: Drawer) -> Outline:
    written_at = to_micros(drawer.valid_from)
    return Outline(
        first_drawer=drawer.id,
        title=drawer.name,
        opening_titles=[],
        first_at=written_at,
        last_at=written_at,
        documents=1,
        documents_before=0,
        drawers=1,
        bytes=len(drawer.content.encode()),
    )


def _subject(outline: Outline, first: Drawer) -> str:
    """Return the thread's own title, or else its first document's, or else the start of its text."""
    if outline.title:
        return outline.title
    if first.source.kind == "transcript":
        for title in outline.opening_titles:
            if len(title.split()) >= _TELLING_WORDS or len(title) >= _TELLING_CHARS:
                return title
    if outline.opening_titles:
        return outline.opening_titles[0]
    return first.name or first.preview(_SUBJECT_CHARS)


def _labels(first: Drawer) -> list[str]:
    return [tag.removeprefix("label:") for tag in first.tags if tag.startswith("label:")]
