"""Tell which drawer a `forget` is about to erase, and how much of its thread would stay."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memcastle.cli.text import Line, accent, dim, line_width
from memcastle.cli.wrapping import clip
from memcastle.model.drawers import Drawer
from memcastle.model.errors import NotFound
from memcastle.model.names import is_uuid
from memcastle.model.text import count
from memcastle.wording.forgetting import reference_to
from memcastle.wording.threads import size_of

if TYPE_CHECKING:
    from memcastle.services.castle import Castle


def drawer_lines(castle: "Castle", target: str, *, document: bool) -> Iterator[Line]:
    """Yield the lines that go before the question, if the label of the target is a drawer's id."""
    drawer = _drawer_with_id(castle, target)
    if drawer is None:
        return
    id = castle.drawers.shown_id(drawer.id)
    width = line_width() - len(id) - len("  ")
    yield [accent(id), "  ", clip(drawer.label, width)]
    if drawer.source.origin is None:
        return
    yield [" " * len(id), "  ", dim(clip(drawer.preview(width), width))]
    if not castle.threads.are_readable:
        return
    thread = castle.threads.read(drawer.id).thread
    if thread.documents > 1:
        command = f"memcastle forget {shlex.quote(reference_to(thread))}"
        yield f"Its thread has {size_of(thread)}. To forget them all, run `{command}`."
    elif thread.drawers > 1 and not document:
        command = f"memcastle forget {id} --document"
        yield f"Its thread has {count(thread.drawers, 'drawer')}. To forget them all, run `{command}`."


def _drawer_with_id(castle: "Castle", id: str) -> Drawer | None:
    try:
        return castle.drawers.get(id) if is_uuid(id) else None
    except NotFound:  # A session's id looks the same.
        return None
