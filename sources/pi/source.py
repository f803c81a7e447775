"""Pi sessions. From version 2 they are trees, and a branch that was rewound is filed as history."""

import re
from collections.abc import Sequence
from typing import Literal

from memcastle_sdk.conversations import Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import Bad, Lines, object_of, objects_of, records, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource

_NOISE = set(
    """model_change thinking_level_change label custom custom_message session_info
    compaction branch_summary""".split()
)
_SESSION_IN_NAME = re.compile(r"_([0-9a-f-]{36})\.jsonl$")


class PiReader(Reader):
    _abandoned: frozenset[str] = frozenset()

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "message":  # In case the header is damaged.
            return "parentId" in record and "role" in object_of(record.get("message"))
        return record.get("type") == "session" and "id" in record and "payload" not in record

    def survey(self, lines: Lines, resumed: bool) -> bool:
        parents: dict[str, str] = {}
        last, is_straight = "", True
        for _, entry in records(lines):
            if not isinstance(entry, Bad) and "parentId" in entry and (id := text_of(entry.get("id"))):
                parents[id] = text_of(entry["parentId"])
                is_straight &= not last or parents[id] == last
                last = id
        if resumed:
            return is_straight and not self.facts.get("_rewound")
        while last in parents:  # Each entry is taken out as it is met, so a cycle ends too.
            last = parents.pop(last)
        # If the chain is broken, as by a damaged line, nothing is known to be abandoned.
        self._abandoned = frozenset(() if last else parents)
        self.facts["_rewound"] = bool(self._abandoned)
        return True

    def read(self, record: Record) -> Sequence[Turn]:
        if (kind := record.get("type")) == "session":
            parent = _SESSION_IN_NAME.search(text_of(record.get("parentSession")))
            self.facts |= {"session_id": record.get("id"), "cwd": text_of(record.get("cwd"))}
            self.facts |= {"forked_from": parent and parent[1], "_began": text_of(record.get("timestamp"))}
            return ()
        if kind != "message":
            return () if kind in _NOISE else self.unknown(kind)
        self.facts["_count"] = self.facts.get("_count", 0) + 1
        message = object_of(record.get("message"))
        content = message.get("content")
        match role := message.get("role"):
            case "user":
                return [self._turn(record, role, joined(texts_in(content)), "prompt")]
            case "assistant":
                calls = [
                    f"[tool: {each.get('name')}]" for each in objects_of(content) if each.get("type") == "toolCall"
                ]
                return [self._turn(record, role, joined([*texts_in(content), *calls]))]
            case "bashExecution":
                command = text_of(message.get("command")).partition("\n")[0]
                return [self._turn(record, "user", f"[bash: {command}]"), tool_output(text_of(message.get("output")))]
            case "toolResult":
                return [tool_output(joined(texts_in(content)))] if self.tools else ()
        return () if role in ("custom", "hookMessage", "system") else self.unknown(f"message/{role}")

    def _turn(self, record: Record, role: str, text: str, kind: Literal["prompt", "reply"] = "reply") -> Turn:
        """Entries' ids are short, so they go with a session's: the parent's, for those that a fork copied."""
        facts, id = self.facts, text_of(record.get("id"))
        is_copied = facts.get("forked_from") and text_of(record.get("timestamp")) < facts["_began"]
        session = facts["forked_from"] if is_copied else facts.get("session_id")
        key = f"{session or record.get('timestamp')}/{id or facts['_count']}"
        time = instant(record.get("timestamp") or record["message"].get("timestamp"))
        return Turn(key, role, text, time, kind, "abandoned" if id in self._abandoned else "live")


class Pi(TranscriptSource):
    name, kind, reader = "pi", "a Pi transcript", PiReader
    sidecars = ("auth.json",)
