"""Decide what a prune takes of a thread, and whether a pruned document has changed enough to be filed again.

The unit is the thread: half a conversation is of little use. So a thread is as recent and as important as the most
recent and the most important thing in it, and one protected drawer protects it all.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from memcastle.model.filing import Incoming, Known
from memcastle.model.frozen import replace
from memcastle.model.memories import USUAL_IMPORTANCE
from memcastle.model.pruning import HeldDocument, HeldDrawer, HeldThread, Protection, PruneCriteria
from memcastle.model.times import Micros

WAS_RETIRED = ""
"""Stands for the `text_digest` of a document that its origin had removed before it was pruned."""

_DIGEST_BYTES = 8
_HIGHEST_IMPORTANCE = 1.0
_NO = ("", "false", "no", "off", "0", "none", "null", "~")

# The values of metadata by which other memory stores mark a correction. Claude Code and Commonplace call it feedback,
# and a Codex note makes one by its operation.
_CORRECTIONS = {
    "kind": ("correction",),
    "type": ("correction", "feedback"),
    "operation": ("supersede", "reject", "retract"),
}


class Verdict(NamedTuple):
    """The drawers of a thread that meet the criteria, and what keeps them from going, if anything does."""

    thread: HeldThread
    drawers: list[HeldDrawer]
    protection: Protection | None

    @property
    def fingerprint(self) -> int:
        """A hash of the drawers, which changes if one is added, closed or erased."""
        states = sorted(f"{drawer.id} {drawer.valid_to}" for drawer in self.drawers)
        return int(text_digest(states), 16)


def judge(thread: HeldThread, criteria: PruneCriteria) -> Verdict | None:
    """Return what the criteria would take of a thread, or `None` if that is nothing."""
    if criteria.sources and thread.source not in criteria.sources:
        return None
    if criteria.project and not all(is_in_project(doc.project, criteria.project) for doc in thread.documents):
        return None
    drawers = _old_drawers(thread, criteria)
    if not drawers:
        return None
    if criteria.importance_below is not None and _importance(thread) >= criteria.importance_below:
        return None
    return Verdict(thread, drawers, _protection(thread, drawers, criteria))


def is_in_project(project: str | None, wanted: str) -> bool:
    """Return whether a document's project is the one that the user named."""
    return project is not None and project.lower() == wanted.lower()


def last_change(thread: HeldThread) -> Micros:
    """Return when anything in a thread was last said, edited, replaced or deleted."""
    of_documents = max(document.changed_at for document in thread.documents)
    of_drawers = max(drawer.valid_to or drawer.valid_from for drawer in thread.drawers)
    return max(of_documents, of_drawers)


def _old_drawers(thread: HeldThread, criteria: PruneCriteria) -> list[HeldDrawer]:
    """Return the drawers that are old enough: all or none or, if only history is to go, those closed early enough."""

    def is_old(moment: Micros) -> bool:
        return criteria.before is None or moment < criteria.before

    if criteria.history:
        return [drawer for drawer in thread.drawers if drawer.valid_to is not None and is_old(drawer.valid_to)]
    return thread.drawers if is_old(last_change(thread)) else []


def _protection(thread: HeldThread, drawers: list[HeldDrawer], criteria: PruneCriteria) -> Protection | None:
    """Return the strongest reason why a thread must not lose these drawers, if there is one."""
    all_drawers = thread.drawers
    all_metadata = [document.metadata for document in thread.documents]
    if any(drawer.is_pinned for drawer in all_drawers) or any(map(_says_pinned, all_metadata)):
        return "pinned"
    if any(drawer.is_correction or drawer.type == "correction" for drawer in all_drawers):
        return "correction"
    if any(map(_says_correction, all_metadata)):
        return "correction"
    if any(_is_current_note(thread, drawer) for drawer in drawers):
        return "note"
    if criteria.importance_below is None and any(map(_has_importance, thread.documents)):
        return "importance"
    return None


def _is_current_note(thread: HeldThread, drawer: HeldDrawer) -> bool:
    """Return whether a drawer is current, and was written or made a memory by hand. An importance speaks for itself."""
    is_unrated_memory = drawer.is_annotated and drawer.importance is None
    return drawer.valid_to is None and (thread.source is None or is_unrated_memory)


def _has_importance(document: HeldDocument) -> bool:
    if _stated_importance(document.metadata) is not None:
        return True
    return any(drawer.importance is not None for drawer in document.drawers)


def _importance(thread: HeldThread) -> float:
    """Return the highest importance in a thread. A drawer's own comes before the one that its origin states."""
    importances = []
    for document in thread.documents:
        stated = _stated_importance(document.metadata)
        for drawer in document.drawers:
            given = stated if drawer.importance is None else drawer.importance
            if given is not None:
                importances.append(given)
            elif drawer.valid_to is None:  # An earlier version must not outweigh the importance of the present one.
                importances.append(USUAL_IMPORTANCE)
    return max(importances, default=USUAL_IMPORTANCE)


def _stated(metadata: Mapping[str, Any], key: str) -> str:
    """Return a value of some metadata as lower-case text, or "". Some stores nest theirs under `metadata`."""
    value = metadata.get(key)
    nested = metadata.get("metadata")
    if value is None and isinstance(nested, dict):
        value = nested.get(key)
    return "" if value is None else str(value).strip().lower()


def _says_pinned(metadata: Mapping[str, Any]) -> bool:
    return _stated(metadata, "pinned") not in _NO


def _says_correction(metadata: Mapping[str, Any]) -> bool:
    return any(word in _stated(metadata, key) for key, words in _CORRECTIONS.items() for word in words)


def _stated_importance(metadata: Mapping[str, Any]) -> float | None:
    """Return the importance that an origin gives. One that is not from 0 to 1, such as `high`, is the highest."""
    text = _stated(metadata, "importance")
    if not text:
        return None
    try:
        importance = float(text)
    except ValueError:
        return _HIGHEST_IMPORTANCE
    return importance if 0 <= importance <= 1 else _HIGHEST_IMPORTANCE


def text_digest(hashes: Iterable[str]) -> str:
    """Return what a pruned document keeps of its text: one short hash of the hashes of its pieces, in their order."""
    return blake2b(" ".join(hashes).encode(), digest_size=_DIGEST_BYTES).hexdigest()


def digest_if_still_pruned(known: Known, digest: str, document: Incoming) -> str | None:
    """Return the digest to store for a pruned document that has come again, or `None` if it is to be filed.

    It is filed if its origin has edited it, pinned it, or brought it back. New settings, a newer source and new
    labels leave it pruned.
    """
    if digest == WAS_RETIRED:
        return None
    if document.superseded:
        return digest
    new_digest = text_digest(piece.hash for piece in document.pieces)
    if document.revision == known.revision:
        return new_digest
    if _says_pinned(document.metadata):
        return None
    is_untouched = document.updated_at is not None and document.updated_at == known.updated_at
    return new_digest if is_untouched or new_digest == digest else None


def pruned_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a pruned document keeps of its metadata: the working directory, which decides its project."""
    return {"cwd": metadata["cwd"]} if "cwd" in metadata else {}


def as_pruned(document: Incoming) -> Incoming:
    """Return a document without all that a prune takes."""
    return replace(
        document,
        pieces=[],
        placement=replace(document.placement, name=None, title=None),
        thread=document.thread._replace(title=None) if document.thread else None,
        metadata=pruned_metadata(document.metadata),
        tags=[],
        links=[],
        activity=[],
    )
