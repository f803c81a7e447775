"""Mine the transcripts of Codex sessions, which Codex calls rollouts.

Each turn is written twice, as an item and as an event. Only the items are in every version, so those are read.
"""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from memcastle_sdk.conversations import Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import object_of, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource
from memcastle_sdk.values import fingerprint

# How the texts start that Codex itself sends in the user's name.
_INJECTED = (
    "# AGENTS.md",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
    "<user_shell_command>",
    "<user_action>",
    "<image",
    "</image>",
)
_AFTER_IDE_CONTEXT = "## My request for Codex:"
_NOISE = {"reasoning", "compacted", "compaction", "world_state", "ghost_snapshot", "token_count"}
_CWD = re.compile(r"<cwd>(.+?)</cwd>|Current working directory: (.+)")
_REPLAY_GAP_SECS = 0.5  # A longer pause between two records ends a replay.
_SHORT_ID_CHARS = 8  # A turn's id that is no longer than this may not be unique across sessions.


class CodexReader(Reader):
    """Reads the records of a Codex rollout.

    Items have no ids, so they are numbered within a scope. The private facts are:

        _scope    the id of the present turn or, without one, of the session
        _count    how many turns the scope has had
        _began    when the session began, for records that have no time
        _replay   while a fork is writing out its parent's history, the time of the last record
    """

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("session_meta", "response_item"):
            return isinstance(record.get("payload"), dict)
        return "record_type" in record or {"id", "instructions"} <= record.keys()

    def read(self, record: Record) -> Sequence[Turn]:
        kind = record.get("type")
        time = text_of(record.get("timestamp"))
        payload = object_of(record.get("payload", record))
        self._track_replay(time, payload)
        if kind == "session_meta" or (kind is None and "id" in record):
            self._read_header(payload, time)
        elif kind == "turn_context" or payload.get("type") == "task_started":
            turn_id = payload.get("turn_id")
            if turn_id and len(str(turn_id)) > _SHORT_ID_CHARS and turn_id != self.facts.get("_scope"):
                self._start_scope(turn_id)
        elif kind != "event_msg" and "record_type" not in record:
            return self._read_item(payload, payload.get("type", kind), instant(time) or self.facts.get("_began"))
        return ()

    def _start_scope(self, id: object) -> None:
        self.facts["_scope"] = id
        self.facts["_count"] = 0

    def _read_header(self, header: Record, time: str) -> None:
        """Take the session's facts from the first header. A later one with another id starts a replay."""
        if "session_id" not in self.facts:
            self.facts |= {
                "session_id": header.get("id"),
                "cwd": text_of(header.get("cwd")),
                "forked_from": header.get("forked_from_id"),
                "_scope": header.get("id"),
                "_began": instant(header.get("timestamp")),
            }
        elif header.get("id") != self.facts["session_id"]:
            # A fork writes out its parent's history in one burst, with new times.
            self._start_scope(header.get("id"))
            self.facts["_replay"] = time or "?"

    def _track_replay(self, time: str, payload: Record) -> None:
        """End a replay, if there is one, at the first record that is the fork's own."""
        previous_time = self.facts.get("_replay")
        if not previous_time:
            return
        try:
            gap = datetime.fromisoformat(time) - datetime.fromisoformat(previous_time)
            paused = gap.total_seconds() > _REPLAY_GAP_SECS
        except (TypeError, ValueError):
            paused = True
        # A version 7 UUID starts with its time, so a turn that is younger than the fork is its own.
        session_id = str(self.facts["session_id"])
        is_uuid7 = session_id[14:15] == "7"
        if paused or (is_uuid7 and text_of(payload.get("turn_id")) > session_id):
            self.facts["_replay"] = None
            self._start_scope(session_id)
        else:
            self.facts["_replay"] = time

    def _read_item(self, item: Record, kind: object, time: str | None) -> Sequence[Turn]:
        if kind == "message":
            role = item.get("role")
            if role == "user":
                texts = map(self._users_words, texts_in(item.get("content")))
                return self._turn(role, joined(texts), time, "prompt")
            if role == "assistant":
                return self._turn(role, joined(texts_in(item.get("content"))), time)
            return ()
        if text_of(kind).endswith("_call"):
            tool = item.get("name") or text_of(kind).removesuffix("_call")
            return self._turn("assistant", f"[tool: {tool}]", time)
        if text_of(kind).endswith("_output"):
            output = item.get("output")
            if not self.tools or not output:
                return ()
            return [tool_output(joined(texts_in(output)) or json.dumps(output))]
        return () if kind in _NOISE else self.unknown(kind)

    def _users_words(self, text: str) -> str:
        """Return what the user wrote of a text. One that Codex injected has nothing, but may tell the folder."""
        if not text.lstrip().startswith(_INJECTED):
            return text.partition(_AFTER_IDE_CONTEXT)[2] or text
        if not self.facts.get("cwd"):
            found = _CWD.search(text)
            if found:
                self.facts["cwd"] = found[1] or found[2]
        return ""

    def _turn(
        self, role: str, text: str, time: str | None, kind: Literal["prompt", "reply"] = "reply"
    ) -> Sequence[Turn]:
        """Return the next turn of the scope, or none if there is no text."""
        if not text:
            return ()
        count = self.facts.get("_count", 0) + 1
        self.facts["_count"] = count
        scope = self.facts.get("_scope") or fingerprint(f"{time} {text}")
        return [Turn(f"{scope}/{count}", role, text, time, kind, "replayed" if self.facts.get("_replay") else "live")]


class Codex(TranscriptSource):
    """Files each exchange of a Codex session as a document."""

    name = "codex"
    kind = "a Codex rollout"
    reader = CodexReader
    sidecars = ("history.jsonl", "auth.json")
