"""Remember and correct, as both lists of tools do it. Nothing here erases."""

from typing import Annotated, Literal, NamedTuple

from pydantic import WithJsonSchema

from memcastle.arguments import Arguments
from memcastle.mcp.facts import fact_meant
from memcastle.mcp.reading import split_position
from memcastle.mcp.toolbox import Call
from memcastle.model.cleaning import Cleaner
from memcastle.model.errors import invalid
from memcastle.model.facts import Fact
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
_FACT_TAKES: dict[Action, tuple[str, ...]] = {
    "supersede": ("object", "other", "since", "reason"),
    "retract": ("since", "reason"),
    "link": ("other", "kind", "reason"),
}
_FACT_FORM = 'Give `fact` as "subject | predicate | object", such as "Ada | located_in | Paris".'
_PINNED: dict[Action, bool] = {"pin": True, "unpin": False}


class Remembered(NamedTuple):
    """A memory that has been saved, and the fact of which it is the evidence."""

    memory: Memory
    fact: Fact | None = None


class Remember(Arguments):
    """A memory to save."""

    content: str
    type: str | None = None
    description: str | None = None
    importance: Importance = None
    pinned: bool = False
    name: str | None = None
    everywhere: bool = False
    fact: str = ""
    since: str = ""

    def run(self, call: Call) -> Remembered:
        """Save the memory in the name of the agent that is calling. Models send an empty text for what they omit."""
        details = self.model_dump(exclude={"content", "fact", "since"})
        given = {key: value for key, value in details.items() if value != ""}
        memories = call.castle.memories
        if not self.fact and not self.since:
            return Remembered(memories.remember(self.content, agent=call.agent, **given))
        if not self.fact:
            raise invalid("`since` dates a fact, and there is none, so nothing was saved", _FACT_FORM)
        parts = [part.strip() for part in self.fact.split("|")]
        if len(parts) != 3 or not all(parts):
            raise invalid("the fact does not have three parts, so nothing was saved", _FACT_FORM)
        subject, predicate, object = parts
        memory, fact = memories.remember_fact(
            self.content, subject, predicate, object, valid_from=self.since or None, agent=call.agent, **given
        )
        return Remembered(memory, fact)


class Corrected(NamedTuple):
    """The memory as it is after a correction, or the one that holds in its place."""

    memory: Memory
    links_changed: int | None = None
    """How many links were made or removed, if that was asked for."""


class Correct(Arguments):
    """One change to a memory or a fact. It names its action, so that an argument sent by habit cannot cause another."""

    id: str
    action: Action
    content: str = ""
    reason: str = ""
    other: str = ""
    kind: str = ""
    type: str = ""
    description: str = ""
    importance: Importance = None
    object: str = ""
    since: str = ""

    def run(self, call: Call) -> Corrected | Fact:
        """Make the change in the name of the agent that is calling."""
        fact = fact_meant(call.castle, self.id)
        if fact:
            return self._correct_fact(call, fact.id)
        if self.object or self.since:
            call.castle.memories.get(split_position(self.id)[0])  # An id that is unknown is the first thing to report.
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

    def _correct_fact(self, call: Call, id: str) -> Fact:
        """Return the fact as it is after the change, or the one that holds in its place."""
        if self.action not in _FACT_TAKES:
            raise invalid(f"that id is a fact's, which has no {self.action}", f"It has: {', '.join(_FACT_TAKES)}.")
        self._refuse_all_but(_FACT_TAKES[self.action])
        facts = call.castle.graph.facts
        other, _ = split_position(self.other)
        at = self.since or None
        if self.action == "retract":
            return facts.invalidate(id, at=at, never_true=at is None, reason=self.reason, agent=call.agent)
        if self.action == "link":
            return facts.link(id, self.kind, other, reason=self.reason, agent=call.agent)
        if bool(self.object) == bool(other):
            help = "Give either the name of the new `object`, or as `other` the id of the fact that holds instead."
            raise invalid("supersede needs just one replacement", help)
        return facts.supersede(id, self.object or None, by=other or None, at=at, reason=self.reason, agent=call.agent)

    def _refuse_all_but(self, takes: tuple[str, ...]) -> None:
        for name, value in self.model_dump(exclude={"id", "action"}).items():
            if value and name not in takes:
                raise invalid(f"{self.action} takes no `{name}`, so nothing changed", f"It takes: {', '.join(takes)}.")

    @property
    def _has_details(self) -> bool:
        return bool(self.type or self.description) or self.importance not in (None, "")

    def _check(self) -> None:
        """Refuse an argument that the action would ignore, and an action that lacks what it needs."""
        takes = _TAKES[self.action]
        self._refuse_all_but(takes)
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
