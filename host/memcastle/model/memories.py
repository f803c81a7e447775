"""Memories: the drawers that were written by hand, and the mined ones that somebody has annotated."""

import re
from datetime import datetime
from typing import Literal, Self

from memcastle.model.authors import author_of
from memcastle.model.deferred import pattern
from memcastle.model.drawers import Actor, Annotation, Drawer
from memcastle.model.frozen import frozen
from memcastle.model.serial import Result

State = Literal["current", "superseded", "retracted", "deleted"]

TYPES = ("decision", "preference", "correction", "fact", "reference")
"""The usual types. Any other short word is a type too."""

CHECKPOINT_ROOM = "entries"
TYPES_BY_CHECKPOINT_WING = {"preferences": "preference", "projects": "decision"}
"""The type of what a checkpoint writes into each of these wings, unless it is given another."""

DIARY_ROOM = "diary"
"""A diary's entries are no memories, unless they are annotated."""

USUAL_IMPORTANCE = 0.5
"""What an importance that was never set counts as."""

RELATED_TO = "related-to"
CONTRADICTS = "contradicts"
LINK_KINDS = (RELATED_TO, "builds-on", CONTRADICTS, "child-of")
"""The links that can be made by hand."""

TWO_WAY_LINK_KINDS = (RELATED_TO, CONTRADICTS)
SUPERSEDES = "supersedes"
"""The link from a memory to another that was closed in its favour."""

MENTIONS = "mentions"
"""The link that `[[name]]` makes. It is read from the text, and never stored."""

_CODE = pattern(r"```.*?```|`[^`\n]*`", re.DOTALL)
# As note vaults write it: `[[name]]`, `[[name|label]]` or `[[name#heading]]`. A shell's `[[ -f a ]]` is none.
_MENTION = pattern(r"\[\[([^\s\[\]|#][^\[\]|#\n]{0,254})(?:[|#][^\[\]\n]{0,255})?\]\]")


@frozen
class Memory(Result):
    """A drawer, with what has been said about it."""

    id: str
    short_id: str
    """The drawer's id and short id."""
    type: str | None
    """Such as `decision`, `preference` or `correction`."""
    description: str | None
    """One line that says what it is about."""
    described_by: Actor | None
    importance: float | None
    """From 0 to 1, if it was set."""
    pinned: bool
    pinned_by: Actor | None
    state: State
    """`deleted` means that it was closed in another way, as by `drawer delete` or by its origin."""
    ended_by: Actor | None
    reason: str | None
    """Who superseded or retracted it, and why, if they said."""
    author: str
    """Who wrote it, such as `the user` or `the agent codex`."""
    drawer: Drawer

    @classmethod
    def of(cls, drawer: Drawer) -> Self:
        """Return a drawer as a memory."""
        annotation = drawer.annotation or Annotation()
        return cls(
            id=drawer.id,
            short_id=drawer.short_id,
            type=annotation.type or _type_by_place(drawer),
            description=annotation.description,
            described_by=annotation.described_by,
            importance=annotation.importance,
            pinned=annotation.pinned_by is not None,
            pinned_by=annotation.pinned_by,
            state=_state(drawer, annotation),
            ended_by=annotation.ended_by,
            reason=annotation.reason,
            author=author_of(drawer).label,
            drawer=drawer,
        )

    @property
    def has_foreign_description(self) -> bool:
        """Whether an agent has described a text that no agent wrote, so that its words might pass for the author's."""
        return self.described_by == "agent" and not self.drawer.source.agent


@frozen
class DiarySummary(Result):
    """The diary that one agent keeps in one wing."""

    agent: str
    wing: str
    """The wing's name."""
    entries: int
    last_at: datetime
    """When its latest entry was written."""


def _type_by_place(drawer: Drawer) -> str | None:
    if drawer.source.origin or drawer.room_name != CHECKPOINT_ROOM:
        return None
    return TYPES_BY_CHECKPOINT_WING.get(drawer.wing_name)


def _state(drawer: Drawer, annotation: Annotation) -> State:
    if drawer.valid_to is None:
        return "current"
    if annotation.ending:
        return annotation.ending
    return "superseded" if drawer.superseded_by else "deleted"


def mentioned_names(text: str) -> list[str]:
    """Return the names that a text links to as `[[name]]`, each once. Code in backticks links to nothing."""
    if "[[" not in text:
        return []
    prose = _CODE.sub("", text)
    return list(dict.fromkeys(name.strip() for name in _MENTION.findall(prose)))


def nearest_in_scope(namesakes: list[Drawer], project: str | None) -> list[Drawer]:
    """Return those of some drawers of one name that the name means within a project.

    These are the project's own, or else those of no project, or else all. Current ones hide closed ones.
    """
    own = [drawer for drawer in namesakes if project and (drawer.project or "").lower() == project.lower()]
    shared = [drawer for drawer in namesakes if drawer.project is None]
    for scope in (own, shared):
        current = [drawer for drawer in scope if drawer.valid_to is None]
        if current:
            return current
    closed_here = own or shared
    current_elsewhere = [drawer for drawer in namesakes if drawer.valid_to is None]
    return closed_here[:1] or current_elsewhere or namesakes[:1]
