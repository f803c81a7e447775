"""Turn an agent's session into documents, one for each prompt and what follows it.

So a session of any length streams in flat memory, a new turn touches one document, and a fork that
copies the start of its parent adds only what is its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from memcastle_sdk import activity, filed
from memcastle_sdk._drafts import Draft, Origin, milliseconds
from memcastle_sdk._forks import Forks
from memcastle_sdk.conversations import Turn, instant
from memcastle_sdk.values import Filtered, Item, Removed, Request, Skip

# Past either limit, an exchange ends without waiting for the next prompt.
_EXCHANGE_CHARS = 24_000
_EXCHANGE_TURNS = 200


@dataclass(frozen=True)
class Wanted:
    """The options that every transcript source takes: `since`, `tools`, `activity`, `dir` and `exclude_dir`."""

    since: str
    """Exchanges that ended before this time are left out. It is empty if there is no such limit."""
    tools: bool
    """Whether the output of tools is filed too."""
    inside: re.Pattern[str] | None
    """Matches the working directories that `dir` names."""
    outside: re.Pattern[str] | None
    """Matches those that `exclude_dir` names."""
    account: str | None
    """The options that select documents, in one spelling, for `Identity.account`."""
    activity: bool = True
    """Whether tool calls, failures and the branch are filed."""

    @classmethod
    def of(cls, request: Request) -> Self:
        """Read the options of a request."""
        options = request.options
        tools = request.flag("tools")
        has_activity = request.flag("activity", default=True)
        account = [f"{key}={options[key]}" for key in ("dir", "exclude_dir") if key in options]
        if tools:
            account.append("tools=true")
        if not has_activity:
            account.append("activity=false")
        return cls(
            since=instant(options.get("since")) or "",
            tools=tools,
            inside=_folder_pattern(options.get("dir")),
            outside=_folder_pattern(options.get("exclude_dir")),
            account=" ".join(account) or None,
            activity=has_activity,
        )

    def covers(self, folder: str) -> bool:
        """Return whether the user wants the sessions that ran in this working directory."""
        if self.inside and not self.inside.fullmatch(folder):
            return False
        return not (self.outside and self.outside.fullmatch(folder))


def _folder_pattern(patterns: str | None) -> re.Pattern[str] | None:
    """Compile comma-separated folders into a pattern that matches them and all that is in them.

    `*` is the only wildcard, and crosses slashes.
    """
    if not patterns:
        return None
    alternatives = []
    for folder in patterns.split(","):
        if folder.strip():
            literals = folder.strip().rstrip("/").split("*")
            alternatives.append(".*".join(map(re.escape, literals)))
    return re.compile(f"({'|'.join(alternatives)})(/.*)?")


@dataclass
class Session:
    """Gathers the turns of one session into exchanges.

    Pass all the turns to `whole`. Or stream them: `add` each turn, after calling `close` if it `opens` an exchange,
    and end with `close` and `skips`.
    """

    source: str
    uri: str
    wanted: Wanted
    facts: dict[str, Any]
    """`session_id`, `cwd` and any other metadata. Keys that start with an underscore are not filed as metadata.

    Set `_branch` to the present branch, and `_repository` to the URL of the repository, if they are known. The session
    keeps `_place`, `_shown_branch` and `_withdrawn` here.
    """
    skipped: Counter[str] = field(default_factory=Counter)
    """How many records were passed over, by reason."""
    held_back: bool = False
    """Whether `since` has left an exchange out."""
    title: str | None = None
    """The agent's own name for the session. The exchanges that are closed from now on give it to their thread."""
    withdrawn: frozenset[str] = frozenset()
    """The keys of the prompts that the user took back. They and what follows them are filed as history."""
    _drafts: list[Draft] = field(default_factory=list)
    """The open exchange. It is several documents only if it holds a prompt that does not count: see `Turn.outline`."""
    _chars: int = 0
    _spoken: int = 0
    _standing: str = ""
    closed_ids: set[str] | None = field(default=None, kw_only=True)
    """If it is given, the id of each exchange is added to it, whether or not the options leave that out."""

    def opens(self, turn: Turn) -> bool:
        """Return whether the turn starts a new exchange. Tool output never counts, so `tools` moves no cut."""
        if not turn.counted_text:
            return False
        if turn.kind == "prompt" or not self._drafts:
            return True
        is_full = self._chars > _EXCHANGE_CHARS or self._spoken >= _EXCHANGE_TURNS
        return is_full or (self._spoken > 0 and turn.standing != self._standing)

    def add(self, turn: Turn) -> None:
        """Add a turn to the open exchange. Tool output is dropped unless it is wanted and follows another turn."""
        if turn.kind == "output":
            if self._drafts and self.wanted.tools:
                self._drafts[-1].turns.append(turn)
            return
        is_prompt = turn.kind == "prompt"
        if not self._drafts or (is_prompt and self._drafts[-1].has_content()):
            self._start_draft(turn)
        draft = self._drafts[-1]
        if is_prompt:
            self.facts["_withdrawn"] = turn.key in self.withdrawn
        draft.is_history = self.facts.get("_withdrawn", False) or draft.standing == "abandoned"
        counted_text = turn.counted_text
        if counted_text:
            if not self._spoken:
                draft.id = turn.key
                self._standing = turn.standing
            self._chars += len(counted_text)
            self._spoken += 1
        draft.branch = self.facts.get("_branch")
        # A reply that does not count may be read again, or not, when a run resumes. So it must change no fact.
        if draft.branch and (counted_text or is_prompt):
            turn = self._with_branch(turn, draft.branch, draft.is_history)
        draft.turns.append(turn)

    def _start_draft(self, turn: Turn) -> None:
        place = max(self.facts.get("_place", 0) + 1, milliseconds(turn.time))
        self.facts["_place"] = place
        self._drafts.append(Draft(turn.key, place, turn.standing))

    def _with_branch(self, turn: Turn, branch: str, is_history: bool) -> Turn:
        """Return the turn, with a step that names the branch if that is news. History does not tell what is current."""
        shown = [branch, is_history]
        if shown == self.facts.get("_shown_branch") or not (turn.text or turn.steps):
            return turn
        self.facts["_shown_branch"] = shown
        return replace(turn, steps=[activity.branch(branch), *turn.steps])

    def close(self) -> Iterator[Item]:
        """End the open exchange, if there is one, and yield it, or `Filtered` if the options leave it out."""
        drafts = self._drafts
        self._drafts = []
        self._chars = 0
        self._spoken = 0
        if not drafts:
            return
        # Turns that are not shown count too, or an exchange that lost one would pass for an older version.
        times = [turn.time for draft in drafts for turn in draft.turns if turn.time and turn.kind != "output"]
        updated_at = max(times, default=None)
        origin = Origin(self.source, self.uri, dict(self.facts), self.title, updated_at, self.wanted.activity)
        for draft in drafts:
            if self.closed_ids is not None:
                self.closed_ids.add(draft.id)
            yield from self._finish(draft, origin)

    def _finish(self, draft: Draft, origin: Origin) -> Iterator[Item]:
        """Yield a draft's document, or what stands in its place."""
        updated_at = origin.time_of(draft)
        if updated_at and updated_at < self.wanted.since:
            self.held_back = True
            yield Filtered()
        elif not self.wanted.covers(self.facts.get("cwd") or ""):
            yield Filtered()
        elif draft.has_content(with_steps=self.wanted.activity):
            if draft.id != draft.turns[0].key:
                yield from _retire(draft.turns[0].key)  # It had this id until its first turn that counts.
            yield origin.document(draft)
        else:
            if draft.has_content():
                yield Filtered()
            if draft.standing != "replayed":  # A copy has no say over the original.
                yield from _retire(draft.id)

    def whole(self, turns: Iterable[Turn]) -> Iterator[Item]:
        """Yield the exchanges of a whole session, then its skips. Turns that hold nothing are left out."""
        for turn in turns:
            if turn.text or turn.steps or turn.outline:
                if self.opens(turn):
                    yield from self.close()
                self.add(turn)
        yield from self.close()
        yield from self.skips()

    def skips(self) -> Iterator[Skip]:
        """Yield one skip for each reason that is counted in `skipped`."""
        return skips_of(self.skipped, self.uri)


def skips_of(skipped: Counter[str], uri: str) -> Iterator[Skip]:
    """Yield one skip for each reason that was counted while a file was read."""
    for reason, count in (+skipped).items():
        # A skip that names the file says that some of what was said in it could not be read.
        item = f"in {uri}" if reason.startswith("unknown") else uri
        yield Skip(item, reason, "", count)


def _retire(id: str) -> Iterator[Removed]:
    """Yield the removal of a document, if it is filed."""
    if filed.lookup([id]):
        yield Removed(id)


def only_new(items: Iterable[Item]) -> Iterator[Item]:
    """Replace the exchanges that are filed already with `Unchanged`. Every document must come from a `Session`.

    An exchange may have been filed from this file, from a copy of it, or from a fork or its parent.
    """
    return Forks().only_new(items)
