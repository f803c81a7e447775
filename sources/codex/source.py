"""Codex sessions. Each turn is written twice; only the items are in every version, so they count."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from memcastle_sdk.conversations import Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import object_of, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource
from memcastle_sdk.values import fingerprint

_INJECTED = (
    *("# AGENTS.md", "<environment_context>", "<user_instructions>", "<turn_aborted>", "<skill>"),
    *("<subagent_notification>", "<user_shell_command>", "<user_action>", "<image", "</image>"),
)
_AFTER_IDE_CONTEXT = "## My request for Codex:"
_NOISE = {"reasoning", "compacted", "compaction", "world_state", "ghost_snapshot", "token_count"}
_CWD = re.compile(r"<cwd>(.+?)</cwd>|Current working directory: (.+)")
_REPLAY_SECS = 0.5


class CodexReader(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("session_meta", "response_item"):
            return isinstance(record.get("payload"), dict)
        return "record_type" in record or {"id", "instructions"} <= record.keys()

    def read(self, record: Record) -> Sequence[Turn]:
        kind, time = record.get("type"), text_of(record.get("timestamp"))
        payload = object_of(record.get("payload", record))
        self._end_replay(time, payload)
        if kind == "session_meta" or (kind is None and "id" in record):
            self._begin(payload, time)
        elif kind == "turn_context" or payload.get("type") == "task_started":
            if (turn := payload.get("turn_id")) and len(str(turn)) > 8 and turn != self.facts.get("_scope"):
                self.facts |= {"_scope": turn, "_count": 0}
        elif kind != "event_msg" and "record_type" not in record:
            return self._item(payload, payload.get("type", kind), instant(time) or self.facts.get("_began"))
        return ()

    def _begin(self, meta: Record, time: str) -> None:
        if "session_id" not in self.facts:
            parent = meta.get("forked_from_id")
            self.facts |= {"session_id": meta.get("id"), "cwd": text_of(meta.get("cwd")), "forked_from": parent}
            self.facts |= {"_scope": meta.get("id"), "_began": instant(meta.get("timestamp"))}
        elif meta.get("id") != self.facts["session_id"]:
            # A fork writes out its parent's history in one burst, with new times.
            self.facts |= {"_scope": meta.get("id"), "_count": 0, "_replay": time or "?"}

    def _end_replay(self, time: str, payload: Record) -> None:
        if not (last := self.facts.get("_replay")):
            return
        try:
            paused = (datetime.fromisoformat(time) - datetime.fromisoformat(last)).total_seconds() > _REPLAY_SECS
        except (TypeError, ValueError):
            paused = True
        # Ids start with their time, so a turn that is younger than the fork is its own.
        own = str(self.facts["session_id"])
        if paused or (own[14:15] == "7" and text_of(payload.get("turn_id")) > own):
            self.facts |= {"_replay": None, "_scope": own, "_count": 0}
        else:
            self.facts["_replay"] = time

    def _item(self, item: Record, kind: object, time: str | None) -> Sequence[Turn]:
        if kind == "message":
            if (role := item.get("role")) == "user":
                return self._turn(role, joined(map(self._spoken, texts_in(item.get("content")))), time, "prompt")
            return self._turn(role, joined(texts_in(item.get("content"))), time) if role == "assistant" else ()
        if text_of(kind).endswith("_call"):
            return self._turn("assistant", f"[tool: {item.get('name') or text_of(kind).removesuffix('_call')}]", time)
        if text_of(kind).endswith("_output"):
            output = item.get("output")
            return [tool_output(joined(texts_in(output)) or json.dumps(output))] if self.tools and output else ()
        return () if kind in _NOISE else self.unknown(kind)

    def _spoken(self, text: str) -> str:
        if not text.lstrip().startswith(_INJECTED):
            return text.partition(_AFTER_IDE_CONTEXT)[2] or text
        if not self.facts.get("cwd") and (found := _CWD.search(text)):
            self.facts["cwd"] = found[1] or found[2]
        return ""

    def _turn(
        self, role: str, text: str, time: str | None, kind: Literal["prompt", "reply"] = "reply"
    ) -> Sequence[Turn]:
        if not text:
            return ()
        self.facts["_count"] = count = self.facts.get("_count", 0) + 1
        key = f"{self.facts.get('_scope') or fingerprint(f'{time} {text}')}/{count}"
        return [Turn(key, role, text, time, kind, "replayed" if self.facts.get("_replay") else "live")]


class Codex(TranscriptSource):
    name, kind, reader = "codex", "a Codex rollout", CodexReader
    sidecars = ("history.jsonl", "auth.json")
