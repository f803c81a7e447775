"""Work out what the word after `forget` names: a drawer, a thread, a mined source, a URL, a path or a project."""

import os
from collections.abc import Sequence
from contextlib import suppress

from memcastle.mining.reprojecting import Projects
from memcastle.model.addresses import Address
from memcastle.model.cleaning import Cleaner
from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.forgetting import Target
from memcastle.model.identities import MinedSource
from memcastle.model.ids import ends_with, is_short_id
from memcastle.model.names import is_uuid, project_named
from memcastle.model.text import storable
from memcastle.palace.optional import SHORT_IDS, THREADS
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers
from memcastle.services.short_ids import drawer_by_short_id


def resolve_target(context: Context, target: str, *, document: bool, project: bool) -> Target:
    """Return what the user means. A drawer comes before anything else of that name, and then a thread."""
    typed = storable(target)
    text = typed.strip()
    if not text:
        raise InvalidInput("input::invalid", "the target is empty", "Name what to forget.")
    if project:
        return _resolve_project(context, project_named(text))
    if text != typed and os.path.lexists(context.config.folders.expand(typed)):
        text = typed  # The spaces belong to a file's name.
    if is_short_id(text):
        return _resolve_thread(context, text) or _resolve_short_id(context, text, document)
    with suppress(NotFound, InvalidInput):
        drawer = Drawers(context).get(text)
        # A drawer's name is its document's, and whoever types that means all of it.
        _, _, last_part = text.rpartition("/")
        is_by_short_id = is_short_id(last_part) and ends_with(drawer.id, last_part) and drawer.name != last_part
        if is_by_short_id:
            return Target(drawer.id, drawer_id=drawer.id, whole_document=document)
        is_by_name = not text.lower().endswith(drawer.id)
        return Target(text, drawer_id=drawer.id, whole_document=document or is_by_name)
    return _resolve_thread(context, text) or _resolve_mined(context, text)


def _resolve_short_id(context: Context, digits: str, document: bool) -> Target:
    """Return the target for a drawer's short id, unless a file or a mined source has that name.

    Its label is the whole id, so that a tombstone reads the same however the drawer was named.
    """
    mined = _resolve_mined(context, digits)
    if mined.source_ids or os.path.lexists(digits) or SHORT_IDS.find(context.palace) is None:
        return mined
    drawer = drawer_by_short_id(context.palace, digits)
    if drawer:
        return Target(drawer.id, drawer_id=drawer.id, whole_document=document)
    labels = {tombstone.target for tombstone in context.palace.erasure.tombstones()}
    forgotten = [label for label in labels if is_uuid(label) and ends_with(label, digits)]
    return Target(forgotten[0]) if len(forgotten) == 1 else mined


def _resolve_project(context: Context, name: str) -> Target:
    """Return the target for a project, with all that the next mine would move into it."""
    THREADS.require(context.palace, "forget a project")
    corrections = Projects(context.palace, context.config.folders.home).corrections(Cleaner(redact=False))
    misfiled = [workspace for workspace, project in corrections.items() if project and project.lower() == name.lower()]
    return Target(f"project {name.lower()}", project=name, misfiled=misfiled)


def _resolve_thread(context: Context, text: str) -> Target | None:
    """Return the target for a session's id or an `owner/repo#N`, unless there is a file of that name."""
    threads = THREADS.find(context.palace)
    if threads is None or "://" in text or os.path.lexists(context.config.folders.expand(text)):
        return None
    keys = threads.find(text)
    if not keys:
        return None
    is_id = keys[0].id.lower() == text.lower()
    return Target(keys[0].id if is_id else text.lower(), threads=keys)


def _resolve_mined(context: Context, text: str) -> Target:
    """Return the target for a mined source, a URL or a path."""
    sources = context.palace.runs.sources()
    label = text
    if "://" in text and not text.startswith("/"):
        named = _located_at(sources, text)
        uris = [text]
    else:
        named = [] if text.startswith("/") else _named_by(sources, text)
        uris = []
        if not named:
            label = os.path.realpath(context.config.folders.expand(text))
            named = _located_at(sources, label)
            uris = [label]
    # Another identity may have filed some of its documents first. One with filters covers less.
    for mined in named:
        if text.lower() != mined.id or not mined.account:
            uris += mined.covers
    return Target(label, source_ids=[mined.id for mined in named], uris=[uri.rstrip("/") for uri in uris])


def _located_at(sources: Sequence[MinedSource], text: str) -> list[MinedSource]:
    """Return the identities whose locator is this path or URL, however it is spelt."""
    address = Address.parse(text)
    return [mined for mined in sources if Address.parse(mined.locator) == address]


def _named_by(sources: Sequence[MinedSource], text: str) -> list[MinedSource]:
    """Return the identities that have this id, source or locator.

    A locator that is a name, such as `owner/repo`, may be typed in another case if that leaves no doubt which it is.
    """
    by_id_or_source = [mined for mined in sources if text.lower() in (mined.id, mined.source)]
    by_locator = _located_at(sources, text)
    if not by_locator:
        address = Address.parse(text).loosened()
        in_any_case = [mined for mined in sources if Address.parse(mined.locator).loosened() == address]
        if len({mined.locator for mined in in_any_case}) == 1:
            by_locator = in_any_case
    return by_id_or_source + by_locator
