"""Claude Code sessions."""

import re
from collections.abc import Sequence
from typing import Any

from memcastle_sdk.conversations import Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource
from memcastle_sdk.values import fingerprint

_NOISE = set(
    """summary ai-title custom-title agent-name agent-color agent-setting system progress mode tag pr-link
    permission-mode last-prompt file-history-snapshot worktree-state""".split()
)
# What the program wraps around, or in place of, the user's words. Real text may follow.
_WRAPPER = re.compile(
    r"""(?:^|(?<=>)) [ \t]* <(
        (?:local-command|ide)[_-][\w-]+ | command-(?:message|name|contents) | task-notification
        | bash-std(?:out|err) | user-prompt-submit-hook
    )(?:\s[^>]*)?> .*? </\1>
    | (?<!`)<system-reminder> .*? </system-reminder>
    | </?(?:command-args|bash-input)>
    | ^\[Request\ interrupted[^\]]*\]""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# A command is worth keeping when the user gave it words.
_COMMAND = re.compile(
    r"<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-message>[^<]*</command-message>)?\s*<command-args>(?=\s*[^\s<])"
)
_UUID_CHARS = 36


class ClaudeReader(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("user", "assistant"):
            return isinstance(record.get("message"), dict)
        return "type" in record and ("sessionId" in record or "leafUuid" in record)

    def read(self, record: Record) -> Sequence[Turn]:
        for ours, theirs in (("session_id", "sessionId"), ("cwd", "cwd"), ("agent_id", "agentId")):
            # The first folder is the project's; later ones follow the agent about.
            if ours not in self.facts and text_of(record.get(theirs)):
                self.facts[ours] = record[theirs]
        if record.get("isMeta") or record.get("isApiErrorMessage") or record.get("isCompactSummary"):
            return ()
        match kind := record.get("type"):
            case "user":
                return self._user(record, object_of(record.get("message")).get("content"))
            case "assistant":
                return self._assistant(record, object_of(record.get("message")))
            case "attachment":
                attached = object_of(record.get("attachment"))
                is_typed = (
                    attached.get("type") == "queued_command" and attached.get("commandMode") != "task-notification"
                )
                return self._mid_turn(record, attached.get("prompt")) if is_typed else ()
            case "queue-operation":
                return (
                    self._mid_turn(record, record.get("content")) if record.get("reason") == "absorbed_mid_turn" else ()
                )
        return () if kind in _NOISE else self.unknown(kind)

    def _user(self, record: Record, content: Any) -> Sequence[Turn]:
        results = objects_of(content) if self.tools else []
        outputs = [_spoken(each.get("content")) for each in results if each.get("type") == "tool_result"]
        turns = [tool_output(text) for text in outputs]
        if text := _spoken(content):
            self.facts.pop("_queued", None)
            turns.append(self._turn(record, "agent" if record.get("isSidechain") else "user", text, is_prompt=True))
        return turns

    def _mid_turn(self, record: Record, content: Any) -> Sequence[Turn]:
        """Some versions write such a prompt twice, in two forms."""
        text = _spoken(content)
        mark, form = fingerprint(text)[:4], record["type"]
        before, self.facts["_queued"] = self.facts.get("_queued"), [mark, form]
        if before and before[0] == mark and before[1] != form:
            del self.facts["_queued"]
            return ()
        return [self._turn(record, "user", text, is_prompt=True)]

    def _assistant(self, record: Record, message: Record) -> Sequence[Turn]:
        if message.get("model") == "<synthetic>":
            return ()
        blocks = objects_of(content := message.get("content"))
        tools = [f"[tool: {block.get('name')}]" for block in blocks if block.get("type") == "tool_use"]
        role = "subagent" if record.get("isSidechain") else "assistant"
        return [self._turn(record, role, joined([*texts_in(content), *tools]), is_prompt=False)]

    def _turn(self, record: Record, role: str, text: str, *, is_prompt: bool) -> Turn:
        """A fork copies records with their ids, so the session is no part of the key."""
        key, time = text_of(record.get("uuid")), instant(record.get("timestamp"))
        if len(key) < _UUID_CHARS:
            key = f"{key or time or self.facts.get('session_id')}/{fingerprint(text)[:12]}"
        return Turn(key, role, text, time, "prompt" if is_prompt else "reply")


def _spoken(content: Any) -> str:
    return joined(
        _WRAPPER.sub("", _COMMAND.sub(r"\1 ", text)) if "<" in text or "[Request" in text else text
        for text in texts_in(content)
    )


class Claude(TranscriptSource):
    name, kind, reader = "claude", "a Claude Code transcript", ClaudeReader
    sidecars = ("tool-results/", "*.meta.json", "sessions-index.json", "*.md")
