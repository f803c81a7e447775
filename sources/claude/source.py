"""Mine the transcripts of Claude Code sessions."""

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
# Each fact, and the field of a record that has it.
_FACT_FIELDS = (("session_id", "sessionId"), ("cwd", "cwd"), ("agent_id", "agentId"))


class ClaudeReader(Reader):
    """Reads the records of a Claude Code transcript.

    Its one private fact, `_queued`, holds the hash and the record type of the last prompt that was typed mid-turn.
    """

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("user", "assistant"):
            return isinstance(record.get("message"), dict)
        return "type" in record and ("sessionId" in record or "leafUuid" in record)

    def read(self, record: Record) -> Sequence[Turn]:
        for fact, field in _FACT_FIELDS:
            # The first folder is the project's; later ones follow the agent about.
            if fact not in self.facts and text_of(record.get(field)):
                self.facts[fact] = record[field]
        if record.get("isMeta") or record.get("isApiErrorMessage") or record.get("isCompactSummary"):
            return ()
        kind = record.get("type")
        match kind:
            case "user":
                return self._user_turns(record, object_of(record.get("message")).get("content"))
            case "assistant":
                return self._assistant_turns(record, object_of(record.get("message")))
            case "attachment":
                attachment = object_of(record.get("attachment"))
                if attachment.get("type") != "queued_command" or attachment.get("commandMode") == "task-notification":
                    return ()
                return self._queued_prompt(record, attachment.get("prompt"))
            case "queue-operation":
                if record.get("reason") != "absorbed_mid_turn":
                    return ()
                return self._queued_prompt(record, record.get("content"))
        return () if kind in _NOISE else self.unknown(kind)

    def _user_turns(self, record: Record, content: Any) -> Sequence[Turn]:
        """Return the tool results in a user's record, if they are wanted, and then its prompt."""
        turns = []
        if self.tools:
            for block in objects_of(content):
                if block.get("type") == "tool_result":
                    turns.append(tool_output(_without_wrappers(block.get("content"))))
        text = _without_wrappers(content)
        if text:
            self.facts.pop("_queued", None)
            role = "agent" if record.get("isSidechain") else "user"
            turns.append(self._turn(record, role, text, is_prompt=True))
        return turns

    def _queued_prompt(self, record: Record, content: Any) -> Sequence[Turn]:
        """Return a prompt that the user typed while the agent was at work.

        Some versions write such a prompt twice, in two types of record. The second is dropped.
        """
        text = _without_wrappers(content)
        text_hash = fingerprint(text)[:4]
        previous_hash, previous_type = self.facts.get("_queued") or (None, None)
        if previous_hash == text_hash and previous_type != record["type"]:
            del self.facts["_queued"]
            return ()
        self.facts["_queued"] = [text_hash, record["type"]]
        return [self._turn(record, "user", text, is_prompt=True)]

    def _assistant_turns(self, record: Record, message: Record) -> Sequence[Turn]:
        if message.get("model") == "<synthetic>":
            return ()
        content = message.get("content")
        calls = [f"[tool: {block.get('name')}]" for block in objects_of(content) if block.get("type") == "tool_use"]
        role = "subagent" if record.get("isSidechain") else "assistant"
        return [self._turn(record, role, joined([*texts_in(content), *calls]), is_prompt=False)]

    def _turn(self, record: Record, role: str, text: str, *, is_prompt: bool) -> Turn:
        """Make a turn whose key is the record's UUID or, without one, comes from its time and text.

        A fork copies records with their ids, so the session is no part of the key.
        """
        key = text_of(record.get("uuid"))
        time = instant(record.get("timestamp"))
        if len(key) < _UUID_CHARS:
            prefix = key or time or self.facts.get("session_id")
            key = f"{prefix}/{fingerprint(text)[:12]}"
        return Turn(key, role, text, time, "prompt" if is_prompt else "reply")


def _without_wrappers(content: Any) -> str:
    """Return the text of a message's content, without what the program put around it."""
    texts = []
    for text in texts_in(content):
        if "<" in text or "[Request" in text:  # Most text has neither, and is spared the patterns.
            text = _COMMAND.sub(r"\1 ", text)
            text = _WRAPPER.sub("", text)
        texts.append(text)
    return joined(texts)


class Claude(TranscriptSource):
    """Files each exchange of a Claude Code session as a document."""

    name = "claude"
    kind = "a Claude Code transcript"
    reader = ClaudeReader
    sidecars = ("tool-results/", "*.meta.json", "sessions-index.json", "*.md")
