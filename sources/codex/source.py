"""Mine the transcripts of Codex sessions, which Codex calls rollouts.

Each turn is written twice, as an item and as an event. Only the items are in every version, so those are read.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import calls
import prompts

from memcastle_sdk import activity, tools
from memcastle_sdk.conversations import Step, Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import object_of, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource
from memcastle_sdk.values import fingerprint

_NOISE = set(
    """reasoning compacted compaction compaction_summary world_state ghost_snapshot token_count
    token_usage_record""".split()
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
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
        _asked    a hash of the id of the last call that put questions to the user, and whether one was for a secret
        _review   whether the rollout is the approval reviewer's
    """

    def __init__(self, facts: dict[str, Any], skipped: Counter[str], tools: bool) -> None:
        super().__init__(facts, skipped, tools)
        self.is_left_out = bool(facts.get("_review"))
        self._is_resumed = bool(facts)
        self._user_turns: list[list[str]] = []  # For each turn that a rollback can take, the keys of its prompts.
        self._withdrawn: set[str] = set()
        self._reaches_further_back = False
        self._doubted: dict[str, str] = {}  # The unknown envelopes of the last prompt, each with its reason to skip.

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("session_meta", "response_item"):
            return isinstance(record.get("payload"), dict)
        return "record_type" in record or {"id", "instructions"} <= record.keys()

    def read(self, record: Record) -> Sequence[Turn]:
        turns = self._turns_of(record)
        if self.is_left_out:
            # The outlines alone remain, so that whatever is filed of this rollout is found and retired.
            return [replace(turn, text="", steps=()) for turn in turns]
        return turns

    def _turns_of(self, record: Record) -> Sequence[Turn]:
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
        elif kind == "event_msg":
            return self._read_event(payload, instant(time))
        elif "record_type" not in record:
            return self._read_item(payload, payload.get("type", kind), instant(time) or self.facts.get("_began"))
        return ()

    def _start_scope(self, id: object) -> None:
        self.facts["_scope"] = id
        self.facts["_count"] = 0

    def _read_header(self, header: Record, time: str) -> None:
        """Take the session's facts from the first header. A later one with another id starts a replay."""
        if "session_id" not in self.facts:
            git = object_of(header.get("git"))
            self.is_left_out = _is_review(header)
            if self.is_left_out:
                self.skip("approval review of another session")
            self.facts |= {
                "session_id": header.get("id"),
                "cwd": text_of(header.get("cwd")),
                "forked_from": header.get("forked_from_id"),
                "_scope": header.get("id"),
                "_began": instant(header.get("timestamp")),
                "_branch": text_of(git.get("branch")),
                "_repository": _URL_CREDENTIALS.sub("", text_of(git.get("repository_url"))),
                "_review": self.is_left_out,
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

    def _read_event(self, event: Record, time: str | None) -> Sequence[Turn]:
        """Take from an event what no item tells: a rollback, the session's name, or that a person typed an envelope."""
        kind = event.get("type")
        if kind == "thread_rolled_back":
            self._roll_back(int(event.get("num_turns", 1)))
        elif kind == "thread_name_updated" and not self.facts.get("_replay"):
            self.title = text_of(event.get("thread_name")).strip() or self.title
        elif self._doubted:
            typed = prompts.typed_in(event)
            if typed in self._doubted:
                self.skip(self._doubted.pop(typed), -1)
                turn = self._turn("user", typed, time, kind="prompt")
                self._user_turns.append([turn.key])
                return [turn]
        return ()

    def _roll_back(self, count: int) -> None:
        """Withdraw the user's last `count` turns."""
        if count > len(self._user_turns) and self._is_resumed:
            self._reaches_further_back = True
        for _ in range(min(count, len(self._user_turns))):
            self._withdrawn.update(self._user_turns.pop())

    def withdrawn(self) -> frozenset[str] | None:
        return None if self._reaches_further_back else frozenset(self._withdrawn)

    def _read_item(self, item: Record, kind: object, time: str | None) -> Sequence[Turn]:
        if kind == "message":
            role = item.get("role")
            if role == "user":
                return self._read_prompt(item, time)
            text = joined(texts_in(item.get("content")))
            return [self._turn(role, text, time, outline=text)] if role == "assistant" else ()
        if text_of(kind).endswith("_call"):
            return self._read_call(item, item.get("name") or text_of(kind).removesuffix("_call"), time)
        if text_of(kind).endswith("_output"):
            return self._read_output(item, time)
        return () if kind in _NOISE else self.unknown(kind, item)

    def _read_prompt(self, item: Record, time: str | None) -> Sequence[Turn]:
        """Return what the user typed or ran. The context that Codex injected is left out, but may tell the folder."""
        message = prompts.read(item)
        for context in message.injected:
            found = None if self.facts.get("cwd") else _CWD.search(context)
            if found:
                self.facts["cwd"] = found[1] or found[2]
        self._doubted = {text: f"unknown envelope {tag[:40]}" for text, tag in message.doubted.items()}
        for reason in self._doubted.values():
            self.skip(reason)

        prompt = self._turn("user", message.typed, time, outline=message.outline, kind="prompt")
        if message.typed or message.has_image:
            self._user_turns.append([])
        if self._user_turns:
            self._user_turns[-1].append(prompt.key)
        steps = [tools.call("shell", {"command": command}) for command in message.commands]
        return [prompt, self._turn("user", "", time, steps=steps)] if steps else [prompt]

    def _read_call(self, item: Record, tool: object, time: str | None) -> Sequence[Turn]:
        """Return a call, and then the plan or the questions that it puts to the user."""
        name = str(tool)
        arguments = calls.arguments_of(item)
        call = self._turn("assistant", "", time, outline=f"[tool: {tool}]", steps=calls.steps(name, arguments))
        if tools.asks(name):
            self.facts["_asked"] = [_call_hash(item), calls.asks_for_secret(arguments)]
        speech = tools.speech(name, arguments)
        return [call, self._turn("assistant", speech, time)] if speech else [call]

    def _read_output(self, item: Record, time: str | None) -> Sequence[Turn]:
        """Return what a call's output holds: the user's answers, a failure, or mere output if that is wanted."""
        output = item.get("output")
        asked_call, is_secret = self.facts.get("_asked") or (None, False)
        if asked_call and asked_call == _call_hash(item):
            if is_secret:
                self.skip("answer that was asked for as a secret")
                return ()
            answers = calls.answers_in(output)
            if answers:
                return [self._turn("user", answers, time)]
        turns = []
        error = calls.error_in(output)
        if error:
            turns.append(self._turn("assistant", "", time, steps=[activity.failure(error)]))
        if self.tools and output:
            turns.append(tool_output(calls.text_in(output)))
        return turns

    def _turn(
        self,
        role: str,
        text: str,
        time: str | None,
        *,
        outline: str = "",
        steps: Sequence[Step] = (),
        kind: Literal["prompt", "reply"] = "reply",
    ) -> Turn:
        """Make the next turn of the scope. Only one with an outline takes a number of its own."""
        count = self.facts.get("_count", 0)
        scope = self.facts.get("_scope") or fingerprint(f"{time} {outline or text}")
        if outline:
            self.facts["_count"] = count + 1
            key = f"{scope}/{count + 1}"
        else:
            # Forgetting keeps the id, so the hash is too short to tell anything of the text.
            key = f"{scope}/{count}+{fingerprint(text)[:3]}"
        return Turn(key, role, text, time, kind, "replayed" if self.facts.get("_replay") else "live", steps, outline)


def _call_hash(item: Record) -> str:
    return fingerprint(str(item.get("call_id")))[:8]


def _is_review(header: Record) -> bool:
    """Return whether a rollout is that of the approval reviewer, which quotes another session for each approval."""
    subagent = object_of(object_of(header.get("source")).get("subagent"))
    return subagent.get("other") == "guardian" or header.get("thread_source") == "guardian_review"


class Codex(TranscriptSource):
    """Files each exchange of a Codex session as a document."""

    name = "codex"
    kind = "a Codex rollout"
    reader = CodexReader
    is_parallel = True
    sidecars = ("history.jsonl", "auth.json")
