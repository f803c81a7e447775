"""List the revisions of a thread, with the text that each has changed."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import merge
from itertools import islice, pairwise

from memcastle.model import limits
from memcastle.model.authors import UNNAMED_AGENT, label_of_writer
from memcastle.model.drawers import Drawer
from memcastle.model.revisions import ChangedText, DrawerVersion, Revision, RevisionKind, Transition, transitions
from memcastle.model.times import to_datetime
from memcastle.palace.backend import Backend
from memcastle.palace.optional import THREAD_HISTORY


def revisions_of(palace: Backend, drawer: Drawer, skip: int, count: int) -> list[Revision]:
    """Return some of the revisions of a drawer's thread, newest first."""
    history = THREAD_HISTORY.find(palace)
    if drawer.source.origin is None or history is None:
        return _of_chain(palace.drawers.versions(drawer.id))[skip : skip + count]

    by_document: dict[str, list[DrawerVersion]] = defaultdict(list)
    for version in history.versions(drawer.id):
        by_document[version.document].append(version)
    newest_first = merge(*map(transitions, by_document.values()), key=lambda change: change.at, reverse=True)
    revisions = [_of_transition(palace, change) for change in islice(newest_first, skip, skip + count)]
    return [revision for revision in revisions if revision]


def _of_chain(versions: Sequence[Drawer]) -> list[Revision]:
    """Return the revisions of drawers that replaced each other, newest first."""
    revisions = []
    for old, new in pairwise([*versions, None]):
        if old and old.valid_to:
            revisions.append(_replacement(old, new))
    return revisions[::-1]


def _replacement(old: Drawer, new: Drawer | None) -> Revision:
    """Return the revision that closed one drawer, and may have opened another in its place."""
    assert old.valid_to
    ending = old.annotation.ending if old.annotation else None
    kind: RevisionKind
    if new is None:
        kind = "retracted" if ending else "removed"
    elif new.source.origin:
        kind = "edited"
    else:
        kind = "corrected"
    text = ChangedText(old.content, new.content if new else "")
    reason = old.annotation.reason if old.annotation else None
    return Revision(old.valid_to, kind, _who_ended(old, new), reason, old, new, [text])


def _who_ended(old: Drawer, new: Drawer | None) -> str | None:
    if old.annotation is None or old.annotation.ended_by is None:
        return None
    if old.annotation.ended_by == "user":
        return label_of_writer(None)
    agent = new.source.agent if new else None
    return label_of_writer(agent or UNNAMED_AGENT)


def _of_transition(palace: Backend, change: Transition) -> Revision | None:
    """Read the text of a change to a mined document. Return `None` if that has been forgotten meanwhile."""
    closed = [version for version in change.before if version.valid_to == change.at]
    opened = [version for version in change.after if version.valid_from == change.at]
    before = palace.drawers.get(closed[0].id) if closed else None
    after = palace.drawers.get(opened[0].id) if opened else None
    if before is None and after is None:
        return None
    if before and len(closed) == 1 and not opened:
        # What a person writes in the place of a mined drawer belongs to no document.
        correction = palace.drawers.get(before.superseded_by) if before.superseded_by else None
        if correction or (before.annotation and before.annotation.ending):
            return _replacement(before, correction)

    kind: RevisionKind = "edited"
    if not change.after:
        kind = "removed"
    elif not change.before:
        kind = "restored"
    texts = _read_texts(palace, change)
    return Revision(to_datetime(change.at), kind, None, None, before, after, texts or [], is_too_large=texts is None)


def _read_texts(palace: Backend, change: Transition) -> list[ChangedText] | None:
    """Return the stretches of text that a change has touched, or `None` if they are too large."""
    stretches = list(change.stretches())
    needed = {version for old, new in stretches for version in old + new}
    if sum(version.bytes for version in needed) > limits.REVISION_BYTES:
        return None
    contents = {drawer.id: drawer.content for drawer in palace.drawers.many([version.id for version in needed])}

    def joined(versions: Sequence[DrawerVersion]) -> str:
        return "".join(contents.get(version.id, "") for version in versions)

    return [ChangedText(joined(old), joined(new)) for old, new in stretches]
