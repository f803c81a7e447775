"""Correct, retract and restore a memory, or any drawer."""

import json
import re

from starlette.responses import Response

from memcastle.model.drawers import content_hash
from memcastle.model.errors import Conflict, invalid
from memcastle.model.memories import TYPES, Memory
from memcastle.services.memory.annotating import IMPORTANCE_WORDS, read_importance, read_type
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_LINE_BREAK = re.compile(r"\r\n?")  # A text area makes a line feed of each.

pages = Pages()


@pages.get("memories/{id}")
def memory_page(visit: Visit) -> Response:
    """Show the form that corrects a memory. A closed one has it too, so that a reload loses no draft."""
    memory = visit.castle.memories.get(visit.path["id"])
    latest = _latest_version(visit)
    return visit.render(
        "memory.html",
        memory=memory,
        latest=latest,
        fingerprint=_fingerprint(latest),
        types=TYPES,
        importances=IMPORTANCE_WORDS,
    )


@pages.post("memories/{id}")
def correct(visit: Visit) -> Response:
    """Save what the form has changed. New text makes a new version, and the other fields do not."""
    form = visit.form
    memories = visit.castle.memories
    memory = _latest_as_seen(visit)

    # Saving takes several steps, so whatever a later one would refuse is read first.
    text = form.text("text")
    if not text.strip():
        raise invalid("the text is blank, so nothing was saved", "To take the memory back, retract it.")
    type = read_type(form.text("type"))
    importance = read_importance(form.text("importance"))

    if memory.state != "current":
        memory = memories.restore(memory.id)
    # A description that is sent back as it was stays its writer's.
    description = _if_changed(form.text("description").strip(), memory.description or "")
    is_rewritten = text != _LINE_BREAK.sub("\n", memory.drawer.content)
    if is_rewritten:
        memory = memories.supersede(memory.id, text, description=description, reason=form.optional("reason"))
    memories.set(
        memory.id,
        type=_if_changed(type or "", memory.type or ""),
        description=description,
        importance=form.text("importance") if importance != memory.importance else None,
    )
    notice = "Corrected. History keeps the earlier text." if is_rewritten else "Saved."
    return visit.done(visit.url("thread", memory.id), notice)


@pages.post("memories/{id}/retract")
def retract(visit: Visit) -> Response:
    """Take a memory back, and go to the page that restores it."""
    memory = visit.castle.memories.retract(visit.path["id"], reason=visit.form.optional("reason"))
    return visit.done(visit.url("memories", memory.id), "Retracted. It has left search and the digest.")


@pages.post("memories/{id}/restore")
def restore(visit: Visit) -> Response:
    """Make a closed version current again, unless that would replace one that the page did not show."""
    if visit.form.text("seen") != _fingerprint(_latest_version(visit)):
        raise _changed_meanwhile("Reload the page, to see how it stands now.")
    memory = visit.castle.memories.restore(visit.path["id"])
    return visit.done(visit.url("thread", memory.id), "Restored. It is current again.")


def _latest_version(visit: Visit) -> Memory:
    memory = visit.castle.memories.get(visit.path["id"])
    return Memory.of(visit.castle.drawers.history(memory.id).versions[-1])


def _latest_as_seen(visit: Visit) -> Memory:
    """Return the latest version, or raise unless the form began from it (`seen`) or is meant to replace it (`over`)."""
    latest = _latest_version(visit)
    if _fingerprint(latest) not in (visit.form.text("seen"), visit.form.text("over")):
        raise _changed_meanwhile(
            "What you typed is kept. Compare it with how the memory stands now, under the form. "
            "If that is not shown, reload the page."
        )
    return latest


def _fingerprint(memory: Memory) -> str:
    """Return a word that changes with anything that the form could overwrite. New text has a new id."""
    return content_hash(json.dumps([memory.id, memory.state, memory.type, memory.description, memory.importance]))


def _changed_meanwhile(help: str) -> Conflict:
    return Conflict("memory::changed", "this memory has changed since you opened it, so nothing was saved", help)


def _if_changed(typed: str, stored: str) -> str | None:
    return None if typed == stored else typed
