"""Turn an agent's session into documents, one for each prompt and what follows it.

So a session of any length streams in flat memory, a new turn touches one document, and a fork that
copies the start of its parent adds only what is its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from memcastle_sdk import filed
from memcastle_sdk.conversations import Turn, conversation, instant, project_of
from memcastle_sdk.filed import Filed
from memcastle_sdk.values import Filtered, Item, Raw, Request, Skip, fingerprint

_EXCHANGE_CHARS = 24_000
_EXCHANGE_TURNS = 200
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
        chosen = {
            key: request.options[key] for key in ("dir", "exclude_dir") if key in request.options
        }
        account = [
            *(f"{key}={value}" for key, value in chosen.items()),
            *["tools=true"] * request.flag("tools"),
        ]
        inside, outside = (_folder_pattern(chosen.get(key)) for key in ("dir", "exclude_dir"))
        since = instant(request.options.get("since")) or ""
        return cls(since, request.flag("tools"), inside, outside, " ".join(account) or None)

    def covers(self, folder: str) -> bool:
        return bool(not self.inside or self.inside.fullmatch(folder)) and not (
            self.outside and self.outside.fullmatch(folder)
        )


def _folder_pattern(pattern: str | None) -> re.Pattern[str] | None:
    """The folder and all in it. `*` is the only wildcard, and crosses slashes."""
    return (
        re.compile(".*".join(map(re.escape, pattern.rstrip("/").split("*"))) + "(/.*)?")
        if pattern
        else None
    )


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
        return (
            not self._turns
            or turn.kind == "prompt"
            or is_full
            or turn.standing != self._turns[0].standing
        )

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
        folder = self.facts.get("cwd") or ""
        shown = {key: value for key, value in self.facts.items() if not key.startswith("_")}
        raw = conversation(
            turns[0].key,
            turns,
            project=project_of(folder),
            uri=self.uri,
            tags=[self.source],
            metadata=shown,
        )
        too_old = isinstance(raw.updated_at, str) and raw.updated_at < self.wanted.since
        self.held_back |= too_old
        if too_old or not self.wanted.covers(folder):
            yield Filtered()
            return
        # The first half is the text, and the second where it was found.
        raw.revision = f"{fingerprint(raw.body + turns[0].standing)}-{raw.revision[:8]}"
        raw.state = str(self.facts.get("session_id") or "")
        if turns[0].standing == "replayed":
            raw.updated_at = _BEFORE_ALL
        elif self.facts.get("_rewound"):
            raw.updated_at = None  # An exchange may have got shorter, and so older.
        yield raw

    def whole(self, turns: Iterable[Turn]) -> Iterator[Item]:
        for turn in turns:
            if turn.text:
                if self.opens(turn):
                    yield from self.close()
                self.add(turn)
        yield from self.close()
        yield from self.skips()

    def skips(self) -> Iterator[Skip]:
        return (Skip(self.uri, reason, count=count) for reason, count in self.skipped.items())


def only_new(items: Iterable[Item]) -> Iterator[Item]:
    """Leaves out what is filed, be it from this session or from one that this is a fork of."""

    def is_filed(raw: Raw, record: Filed) -> bool:
        if raw.state == record.state or not record.revision:
            return raw.revision == record.revision
        return (
            raw.updated_at == _BEFORE_ALL
            or raw.revision.partition("-")[0] == record.revision.partition("-")[0]
        )

    return filed.only_changed(items, is_filed)
