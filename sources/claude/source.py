"""Mine the transcripts of Claude Code sessions."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import results
from rewinds import Rewinds

from memcastle_sdk import activity, files, tools
from memcastle_sdk.conversations import Step, Turn, instant, is_text, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource
from memcastle_sdk.values import fingerprint

_NOISE = set(
    """agent-name agent-color agent-setting system progress mode tag pr-link permission-mode last-prompt
    file-history-snapshot worktree-state atis-latch tools-used cost-state call-started""".split()
)
# The record types that name a session, each with its field and its rank. The user's own name for it outranks all.
_TITLES = {"summary": ("summary", 1), "ai-title": ("aiTitle", 2), "custom-title": ("customTitle", 3)}
# What the program itself says in the assistant's name.
_NOTICE = re.compile(
    r"""No\ response\ requested | \(no\ content\) | \[Request\ interrupted | API\ Error | Request\ timed\ out
    | Prompt\ is\ too\ long | Credit\ balance\ is\ too\ low | Invalid\ API\ key | Not\ logged\ in
    | Please\ run\ /login | OAuth\ token | Claude\ AI\ usage\ limit | [\w-]+\ (?:weekly\ )?limit\ reached
    | You(?:'ve\ hit\ your\ [\w\ ]*limit|'re\ out\ of\ extra\ usage)""",
    re.VERBOSE,
)
_NO_BRANCH = "HEAD"  # What `gitBranch` says outside a repository, or on no branch.
_PLAN_TOOL = "ExitPlanMode"
_AWAITED_CALLS = 8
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
# How each of those tags starts, which is far quicker to search for.
_WRAPPER_TAG = re.compile(r"</?(?:local-command|ide|command-|task-|bash-|user-prompt|system-)")
# A command is worth keeping when the user gave it words.
_COMMAND = re.compile(
    r"<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-message>[^<]*</command-message>)?\s*<command-args>(?=\s*[^\s<])"
)
_UUID_CHARS = 36
# Each fact, and the field of a record that has it.
_FACT_FIELDS = (("session_id", "sessionId"), ("cwd", "cwd"), ("agent_id", "agentId"))
# All that is read of a record besides the arguments of calls, unless it has a result that failed or was awaited.
_KEYS_READ = """
    type uuid parentUuid logicalParentUuid leafUuid timestamp sessionId cwd agentId gitBranch
    isSidechain isMeta isApiErrorMessage isCompactSummary error reason content summary aiTitle customTitle
    attachment.type attachment.commandMode attachment.prompt
    message.model message.content.type message.content.text
    message.content.id message.content.name message.content.tool_use_id message.content.is_error
""".split()


class ClaudeReader(Reader):
    """Reads the records of a Claude Code transcript. The private facts are:

    _queued       the hash and the record type of the last prompt that was typed mid-turn
    _awaited      the tools of the latest calls whose results are speech, by a hash of each call's id
    _title_rank   the rank of the record type that gave the title
    """

    keep = files.keeping(*_KEYS_READ, *(f"message.content.input.{name}" for name in tools.ARGUMENTS))

    def __init__(self, facts: dict[str, Any], skipped: Counter[str], tools: bool) -> None:
        super().__init__(facts, skipped, tools)
        self._rewinds = Rewinds(resumed=bool(facts))

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") in ("user", "assistant"):
            return isinstance(record.get("message"), dict)
        return "type" in record and ("sessionId" in record or "leafUuid" in record)

    def read(self, record: Record) -> Sequence[Turn]:
        for fact, field in _FACT_FIELDS:
            # The first folder is the project's; later ones follow the agent about.
            if fact not in self.facts and field in record and text_of(record[field]):
                self.facts[fact] = record[field]
        branch = text_of(record.get("gitBranch"))
        if branch:
            self.facts["_branch"] = None if branch == _NO_BRANCH else branch
        turns = self._turns_of(record)
        has_prompt = turns and turns[-1].kind == "prompt" and turns[-1].text
        self._rewinds.follow(record, turns[-1].key if has_prompt else None)
        return turns

    def withdrawn(self) -> frozenset[str] | None:
        return self._rewinds.withdrawn()

    def _turns_of(self, record: Record) -> Sequence[Turn]:
        if record.get("isMeta") or record.get("isApiErrorMessage") or record.get("isCompactSummary"):
            return ()
        kind = record.get("type")
        match kind:
            case "user":
                return self._user_turns(record)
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
        if kind in _TITLES:
            self._read_title(record, *_TITLES[kind])
            return ()
        if kind in _NOISE or text_of(kind).startswith("api-request"):
            return ()
        return self.unknown(kind, self.whole(record))

    def _read_title(self, record: Record, field: str, rank: int) -> None:
        title = text_of(record.get(field)).strip()
        if title and rank >= self.facts.get("_title_rank", 0):
            self.title = title
            self.facts["_title_rank"] = rank

    def _user_turns(self, record: Record) -> Sequence[Turn]:
        """Return what is kept of the tool results in a user's record, and then its prompt."""
        turns = []
        content = object_of(record.get("message")).get("content")
        blocks = objects_of(content)
        tool_results = _tool_results(blocks)
        if any(map(self._is_wanted, tool_results)):
            record = self.whole(record)
            for block in _tool_results(objects_of(record["message"]["content"])):
                turns += self._result_turns(record, block)
        if tool_results and len(tool_results) == len(blocks):  # As in most records of this type.
            return turns
        text = _without_wrappers(content)
        if text:
            self.facts.pop("_queued", None)
            role = "agent" if record.get("isSidechain") else "user"
            turns.append(self._turn(record, role, text, is_prompt=True))
        return turns

    def _is_wanted(self, result: Record) -> bool:
        """Return whether anything is kept of a tool's result."""
        return bool(self.tools or result.get("is_error") or self._awaited_tool(result))

    def _awaited_tool(self, result: Record) -> str | None:
        """Return the tool that a result comes from, if it is one whose results are speech."""
        awaited = self.facts.get("_awaited")
        return awaited.get(_call_hash(result.get("tool_use_id"))) if awaited else None

    def _result_turns(self, record: Record, block: Record) -> list[Turn]:
        """Return what a tool's result holds: the user's words, a plan, a failure, or mere output if that is wanted."""
        tool = self._awaited_tool(block)
        if not (tool or block.get("is_error")):
            return [tool_output(_without_wrappers(block.get("content")))] if self.tools else []
        result = _without_wrappers(block.get("content"))
        assistant = _assistant_of(record)
        if block.get("is_error"):
            if results.is_refusal(result or joined(texts_in(block.get("content")))):
                refusal = self._aside(record, assistant, steps=[activity.failure("refused by the user")])
                return [refusal, self._aside(record, "user", results.reason_for_refusal(result))]
            return [
                self._aside(record, assistant, steps=[activity.failure(results.error(result))]),
                tool_output(result),
            ]
        details = object_of(record.get("toolUseResult"))
        if tool == _PLAN_TOOL:
            plan, is_edited = results.approved_plan(result, details)
            return [self._aside(record, "user" if is_edited else assistant, plan)]
        return [self._aside(record, "user", results.answer(result, details))]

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
        """Return a reply with its calls, and then the plans and questions that those put to the user."""
        content = message.get("content")
        role = _assistant_of(record)
        texts = [content] if isinstance(content, str) else []
        calls = []
        for block in objects_of(content):
            if block.get("type") == "tool_use":
                calls.append(block)
            elif is_text(block):
                texts.append(text_of(block.get("text")))
        text = joined(texts) if texts else ""
        if message.get("model") == "<synthetic>":
            # A reply that Esc cut short has this model, as do the program's own notices.
            return () if record.get("error") or _NOTICE.match(text) else [self._aside(record, role, text)]
        if not text and not calls:  # It only thought.
            return ()
        outline = [text] if text else []
        steps = []
        asides = []
        for call in calls:
            tool = text_of(call.get("name"))
            arguments = object_of(call.get("input"))
            outline.append(f"[tool: {call.get('name')}]")
            steps.append(tools.call(tool, arguments))
            if tools.speaks(tool):
                speech = tools.speech(tool, arguments)
                if speech:
                    asides.append(self._aside(record, role, speech))
                if tool == _PLAN_TOOL or tools.asks(tool):
                    self._await(call.get("id"), tool)
        reply = self._turn(record, role, "\n".join(outline), is_prompt=False)
        reply.outline = reply.text
        reply.text = text
        reply.steps = steps
        return [reply, *asides]

    def _await(self, call_id: object, tool: str) -> None:
        latest = list(self.facts.get("_awaited", {}).items())[-_AWAITED_CALLS:]
        self.facts["_awaited"] = dict(latest) | {_call_hash(call_id): tool}

    def _aside(self, record: Record, role: str, text: str = "", steps: Sequence[Step] = ()) -> Turn:
        """Make a turn that moves no cut between exchanges."""
        turn = self._turn(record, role, text, is_prompt=False)
        turn.outline = ""
        turn.steps = steps
        return turn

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


def _tool_results(blocks: list[Record]) -> list[Record]:
    return [block for block in blocks if block.get("type") == "tool_result"]


def _assistant_of(record: Record) -> str:
    return "subagent" if record.get("isSidechain") else "assistant"


def _call_hash(call_id: object) -> str:
    return fingerprint(str(call_id))[:8]


def _without_wrappers(content: Any) -> str:
    """Return the text of a message's content, without what the program put around it."""
    texts = []
    for text in texts_in(content):
        if _WRAPPER_TAG.search(text) or "[Request" in text:
            text = _COMMAND.sub(r"\1 ", text)
            text = _WRAPPER.sub("", text)
        texts.append(text)
    return joined(texts)


class Claude(TranscriptSource):
    """Files each exchange of a Claude Code session as a document."""

    name = "claude"
    kind = "a Claude Code transcript"
    reader = ClaudeReader
    is_parallel = True
    sidecars = ("tool-results/", "*.meta.json", "sessions-index.json", "*.md")
