"""Forget a drawer, its document or its thread, after seeing what would go and what would stay."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from starlette.responses import Response

from memcastle.model.drawers import Drawer
from memcastle.model.errors import Conflict, MemcastleError, NotFound, has_code, invalid
from memcastle.model.facts import Fact
from memcastle.model.forgetting import LEFTOVER_WORDING, Forgotten
from memcastle.model.reading import Thread
from memcastle.services.castle import Castle
from memcastle.web.routing import Pages
from memcastle.web.visit import Fields, Visit
from memcastle.wording.forgetting import amount_of, reference_to

_FACT = "fact"
_MOST_LISTED = 50  # Of each kind of thing that stays. A result has fewer, but an address may have any number.

pages = Pages()


class _Scope(NamedTuple):
    """One choice of how much to forget: the arguments of `forget`, and what it would erase."""

    target: str
    document: bool
    preview: Forgotten


class _Remains(NamedTuple):
    """What stays, though the user may have meant it too."""

    drawers: list[tuple[Drawer, str]]
    """Each with the words that say what it has in common with what is forgotten."""
    facts: list[Fact]


@pages.get("forget")
def preview(visit: Visit) -> Response:
    """Show what would go and what would stay, for the `scope` that is chosen."""
    castle = visit.castle
    drawer = _drawer_named(castle, visit.query)
    thread = _thread_of(castle, drawer)
    scopes = _scopes(castle, drawer, thread)
    chosen = visit.query.optional("scope") or "drawer"
    return visit.render(
        "forget.html",
        drawer=drawer,
        thread=thread,
        scopes=scopes,
        chosen=chosen,
        remains=_load_remains(castle, _ids_that_stay(_choose(scopes, chosen).preview)),
        amount_of=amount_of,
    )


@pages.post("forget")
def forget(visit: Visit) -> Response:
    """Erase what the page showed, unless there is more of it by now."""
    castle = visit.castle
    form = visit.form
    drawer = _drawer_named(castle, form)
    scopes = _scopes(castle, drawer, _thread_of(castle, drawer))
    scope = _choose(scopes, form.text("scope"))
    result = scope.preview
    if result.drawers > (form.number("drawers") or 0) or result.documents > (form.number("documents") or 0):
        message = f"this has grown to {amount_of(result)} since you looked, so nothing was erased"
        raise Conflict("forget::grown", message, "Reload the page, to see what would go now.")
    is_unfinished = False
    try:
        result = castle.forgetting.forget(scope.target, document=scope.document)
    except MemcastleError as error:
        if not has_code(error, "forget::unfinished"):
            raise
        is_unfinished = True
    # The browser's history keeps this address, so it has only numbers, and the ids of what stays.
    address = visit.url(
        "forgotten",
        drawers=result.drawers,
        documents=result.documents,
        partly=scope is not list(scopes.values())[-1],
        unfinished=is_unfinished,
        **_ids_that_stay(result),
    )
    return visit.done(address)


@pages.get("forgotten")
def forgotten(visit: Visit) -> Response:
    """Tell what was erased, and what was left."""
    query = visit.query
    result = Forgotten("", documents=query.number("documents") or 0, drawers=query.number("drawers") or 0, copies=[])
    ids = {kind: query.getlist(kind) for kind in query}
    return visit.render("forgotten.html", amount=amount_of(result), remains=_load_remains(visit.castle, ids))


@pages.post("forgotten")
def finish(visit: Visit) -> Response:
    """Get erased text off the disk, after another process or a full disk held that up."""
    visit.castle.forgetting.finish()
    return visit.done(visit.here(unfinished=None), "No erasure is left unfinished.")


def _drawer_named(castle: Castle, fields: Fields) -> Drawer:
    reference = fields.optional("drawer")
    if reference is None:
        raise invalid("no drawer is named", "Open what you want to forget, and choose Forget there.")
    return castle.drawers.get(reference)


def _thread_of(castle: Castle, drawer: Drawer) -> Thread | None:
    """Return the thread of a mined drawer, or of the one that it corrects, if the backend has threads."""
    mined = [version for version in castle.drawers.history(drawer.id).versions if version.source.origin]
    if not mined or not castle.threads.are_readable:
        return None
    return castle.threads.read(mined[-1].id, around=0).thread


def _scopes(castle: Castle, drawer: Drawer, thread: Thread | None) -> dict[str, _Scope]:
    """Return the choices by name, the narrowest first. Each erases more than the one before it."""

    def scope(target: str, *, document: bool = False) -> _Scope:
        return _Scope(target, document, castle.forgetting.preview(target, document=document))

    scopes = {"drawer": scope(drawer.id)}
    whole_document = scope(drawer.id, document=True)
    if whole_document.preview.drawers > scopes["drawer"].preview.drawers:
        scopes["document"] = whole_document
    if thread and thread.documents > 1:
        scopes["thread"] = scope(reference_to(thread))
    return scopes


def _choose(scopes: dict[str, _Scope], name: str) -> _Scope:
    if name not in scopes:
        raise invalid("that is not a way to forget this drawer", f"Choose one of: {', '.join(scopes)}.")
    return scopes[name]


def _ids_that_stay(result: Forgotten) -> dict[str, list[str]]:
    """Return the ids of the drawers that stay by the reason to mention them, and those of the facts."""
    ids = {_FACT: result.facts, "same_text": list(result.copies)}
    for leftover in result.leftovers:
        if leftover.drawer not in result.copies:
            ids.setdefault(leftover.reason, []).append(leftover.drawer)
    return ids


def _load_remains(castle: Castle, ids: Mapping[str, Sequence[str]]) -> _Remains:
    """Read what `_ids_that_stay` names, except for what has been forgotten since."""
    remains = _Remains([], [])
    for reason, wording in LEFTOVER_WORDING.items():
        for id in ids.get(reason, ())[:_MOST_LISTED]:
            with suppress(NotFound):
                remains.drawers.append((castle.drawers.get(id), wording))
    for id in ids.get(_FACT, ())[:_MOST_LISTED]:
        with suppress(NotFound):
            remains.facts.append(castle.graph.facts.get(id))
    return remains
