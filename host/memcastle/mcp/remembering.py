"""Remember and correct, as both lists of tools do it. Nothing here erases."""

from typing import Annotated, Literal, NamedTuple

from pydantic import WithJsonSchema

from memcastle.arguments import Arguments
from memcastle.mcp.reading import split_position
from memcastle.mcp.toolbox import Call
from memcastle.model.cleaning import Cleaner
from memcastle.model.errors import invalid
from memcastle.model.memories import RELATED_TO, Memory
from memcastle.services.memory.annotating import read_changes

Action = Literal["supersede", "retract", "set", "pin", "unpin", "link", "unlink"]

Importance = Annotated[float | str | None, WithJsonSchema({"type": "number"})]
"""Listed as a number, which is shorter. A word such as `high` is taken too."""

_DETAILS = ("type", "description", "importance")
_TAKES: dict[Action, tuple[str, ...]] = {
    "supersede": ("content", "other", "reason", *_DETAILS),
    "retract": ("reason",),
    "set": _DETAILS,
    "pin": _DETAILS,
    "unpin": _DETAILS,
    "link": ("other", "kind"),
    "unlink": ("other", "kind"),
}
_PINNED: dict[Action, bool] = {"pin": True, "unpin": False}


class Remember(Arguments):
    """A memory to save."""

    content: str
    type: str | None = None
    description: str | None = None
    importance: Importance = None
    pinned: bool = False
    name: str | None = None
    everywhere: bool = False

    def run(self, call: Call) -> Memory:
        """Save the memory in the name of the agent that is calling. Models send an empty text for what they omit."""
        given = {key: value for key, value in self.model_dump(exclude={"content"}).items() if value != ""}
        return call.castle.memories.remember(self.content, agent=call.agent, **given)


class Corrected(NamedTuple):
    """The memory as it is after a correction, or the one that holds in its place."""

    memory: Memory
    links_changed: int | None = None
    """How many links were made or removed, if that was asked for."""


class Correct(Arguments):
    """One change to a memory. It names its action, so that an argument sent by habit cannot cause another."""

    id: str
    action: Action
    content: str = ""
    reason: str = ""
    other: str = ""
    kind: str = ""
    type: str = ""
    description: str = ""
    importance: Importance = None

    def run(self, call: Call) -> Corrected:
        """Make the change in the name of the agent that is calling."""
        self._check()
        memories = call.castle.memories
        id, _ = split_position(self.id)
        other, _ = split_position(self.other)
        match self.action:
            case "supersede":
                return Corrected(self._supersede(call, id, other))
            case "retract":
                return Corrected(memories.retract(id, reason=self.reason, agent=call.agent))
            case "link":
                is_new = memories.link(id, other, self.kind or RELATED_TO)
                return Corrected(memories.get(id), int(is_new))
            case "unlink":
                removed = memories.unlink(id, other, self.kind)
                return Corrected(memories.get(id), removed)
            case "set" | "pin" | "unpin":
                return Corrected(self._set(call, id))

    @property
    def _has_details(self) -> bool:
        return bool(self.type or self.description) or self.importance not in (None, "")

    def _check(self) -> None:
        """Refuse an argument that the action would ignore, and an action that lacks what it needs."""
        takes = _TAKES[self.action]
        for name, value in self.model_dump(exclude={"id", "action"}).items():
            if value and name not in takes:
                raise invalid(f"{self.action} takes no `{name}`, so nothing changed", f"It takes: {', '.join(takes)}.")
        if self.action in ("link", "unlink") and not self.other:
            raise invalid(f"{self.action} needs a second memory", "Give its id as `other`.")
        if self.action == "supersede" and bool(self.content) == bool(self.other):
            help = "Give either the whole new text as `content`, or as `other` the id of the memory that replaces it."
            raise invalid("supersede needs just one replacement", help)
        if self.action == "set" and not self._has_details:
            raise invalid("there is nothing to set", f"Give any of: {', '.join(takes)}.")

    def _supersede(self, call: Call, id: str, other: str) -> Memory:
        # The details are set in a second step, which must not fail once the first is done.
        details = self.model_dump(include=set(_DETAILS))
        read_changes(Cleaner(redact=False), "agent", **details)  # Raises if one is invalid.
        memory = call.castle.memories.supersede(
            id, self.content or None, by=other or None, reason=self.reason, agent=call.agent
        )
        return self._set(call, memory.id) if self._has_details else memory

    def _set(self, call: Call, id: str) -> Memory:
        return call.castle.memories.set(
            id,
            type=self.type or None,
            description=self.description or None,
            importance=None if self.importance == "" else self.importance,
            pinned=_PINNED.get(self.action),
            agent=call.agent,
        )
