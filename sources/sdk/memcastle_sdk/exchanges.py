"""Turn an agent's session into documents, one for each prompt and what follows it.

So a session of any length streams in flat memory, a new turn touches one document, and a fork that
copies the start of its parent adds only what is its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, Self
from zlib import crc32

from memcastle_sdk import filed
from memcastle_sdk.conversations import Turn, conversation, instant, project_of
from memcastle_sdk.filed import Filed
from memcastle_sdk.values import Filtered, Item, Raw, Request, Skip

_EXCHANGE_CHARS = 24_000
_EXCHANGE_TURNS = 200
_MARK_CHARS = 8
_NOBODY = "-"
_BEFORE_ALL = "1970-01-01T00:00:00Z"


@dataclass(frozen=True)
class Wanted:
    """The options that every transcript source takes."""

    since: str
    tools: bool
    inside: re.Pattern[str] | None
    outside: re.Pattern[str] | None
    account: str | None

    @classmethod
    def of(cls, request: Request) -> Self:
        chosen = {key: request.options[key] for key in ("dir", "exclude_dir") if key in request.options}
        account = [*(f"{key}={value}" for key, value in chosen.items()), *["tools=true"] * request.flag("tools")]
        inside, outside = (_folder_pattern(chosen.get(key)) for key in ("dir", "exclude_dir"))
        since = instant(request.options.get("since")) or ""
        return cls(since, request.flag("tools"), inside, outside, " ".join(account) or None)

    def covers(self, folder: str) -> bool:
        return bool(not self.inside or self.inside.fullmatch(folder)) and not (
            self.outside and self.outside.fullmatch(folder)
        )


def _folder_pattern(patterns: str | None) -> re.Pattern[str] | None:
    """Those folders and all in them. `*` is the only wildcard, and crosses slashes."""
    folders = (each.strip().rstrip("/").split("*") for each in (patterns or "").split(",") if each.strip())
    either = "|".join(".*".join(map(re.escape, parts)) for parts in folders)
    return re.compile(f"({either})(/.*)?") if patterns else None


@dataclass
class Session:
    """Gathers the turns of one session. `facts` has `session_id`, `cwd` and any other metadata."""

    source: str
    uri: str
    wanted: Wanted
    facts: dict[str, Any]
    skipped: Counter[str] = field(default_factory=Counter)
    held_back: bool = False
    """`since` left something out."""
    _turns: list[Turn] = field(default_factory=list)
    _chars: int = 0
    _spoken: int = 0

    def opens(self, turn: Turn) -> bool:
        """Whether it starts a new exchange. Tool output never counts, so `tools` moves no cut."""
        if turn.kind == "output":
            return False
        is_full = self._chars > _EXCHANGE_CHARS or self._spoken >= _EXCHANGE_TURNS
        return not self._turns or turn.kind == "prompt" or is_full or turn.standing != self._turns[0].standing

    def add(self, turn: Turn) -> None:
        if turn.kind != "output":
            self._chars += len(turn.text)
            self._spoken += 1
        if turn.kind != "output" or (self._turns and self.wanted.tools):
            self._turns.append(turn)

    def close(self) -> Iterator[Item]:
        """The exchange so far."""
        turns, self._turns, self._chars, self._spoken = self._turns, [], 0, 0
        if not turns:
            return
        shown = {key: value for key, value in self.facts.items() if not key.startswith("_")}
        exchange = _exchange(turns, self.source, self.uri, shown)
        too_old = isinstance(exchange.updated_at, str) and exchange.updated_at < self.wanted.since
        self.held_back |= too_old
        yield Filtered() if too_old or not self.wanted.covers(shown.get("cwd") or "") else exchange

    def whole(self, turns: Iterable[Turn]) -> Iterator[Item]:
        for turn in turns:
            if turn.text:
                if self.opens(turn):
                    yield from self.close()
                self.add(turn)
        yield from self.close()
        yield from self.skips()

    def skips(self) -> Iterator[Skip]:
        for reason, count in self.skipped.items():
            # A skip that names the file says that some of what was said in it could not be read.
            names_file = not reason.startswith("unknown")
            yield (Skip(self.uri, reason, "", count) if names_file else Skip(f"in {self.uri}", reason, "", count))


@dataclass(slots=True)
class _Exchange(Raw):
    """Its state says whose it is, where it was found, and has a short hash of each turn."""

    turns: Sequence[Turn] = ()


def _exchange(turns: Sequence[Turn], source: str, uri: str, facts: dict[str, Any]) -> _Exchange:
    project = project_of(facts.get("cwd") or "")
    raw = conversation(turns[0].key, turns, project=project, uri=uri, tags=[source], metadata=facts)
    is_replay = turns[0].standing == "replayed"
    owner = _NOBODY if is_replay else _mark(str(facts.get("session_id")))
    said = "".join(_mark(turn.role + turn.text) for turn in turns if turn.kind != "output")
    updated_at = _BEFORE_ALL if is_replay else raw.updated_at
    return _Exchange(raw.id, raw.body, raw.metadata, raw.revision, updated_at, f"{owner} {_mark(uri)} {said}", turns)


def _mark(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):0{_MARK_CHARS}x}"


def only_new(items: Iterable[Item]) -> Iterator[Item]:
    """Leaves out what is filed, be it from this file, from a copy, or from a fork or its parent."""
    return filed.only_changed(items, _settle)


def _settle(raw: Raw, record: Filed) -> Raw | None:
    assert isinstance(raw, _Exchange)
    if raw.revision == record.revision:
        return None
    if not record.state:
        return raw
    (owner, file, said) = raw.state.split(" ")
    (their_owner, their_file, they_said) = record.state.split(" ")
    if file == their_file:
        # The file has the last word on its own exchanges, even if one has got shorter, and so older.
        return raw if said.startswith(they_said) else replace(raw, updated_at=None)
    if owner == their_owner or their_owner == _NOBODY:
        return None if said != they_said and they_said.startswith(said) else raw
    if they_said.startswith(said):
        return None
    # Two sessions part ways inside this exchange. What follows is a document of its own.
    same = sum(1 for _ in takewhile(bool, map(str.__eq__, said, they_said)))
    shared = max(1, same // _MARK_CHARS)
    spoken = [at for at, turn in enumerate(raw.turns) if turn.kind != "output"]
    if shared >= len(spoken):
        return None
    first, *rest = raw.turns[spoken[shared] :]
    own = [replace(first, key=f"{first.key}/{owner}"), *rest]
    return _exchange(own, raw.metadata["tags"][-1], raw.metadata["uri"], raw.metadata["metadata"])
