"""Mine the transcripts of Pi sessions. From version 2 they are trees, and a rewound branch is filed as history."""

import re
from collections.abc import Sequence
from typing import Literal

from memcastle_sdk import activity, files, tools
from memcastle_sdk.conversations import Step, Turn, instant, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import Bad, Lines, object_of, objects_of, records, text_of
from memcastle_sdk.transcripts import Reader, Record, TranscriptSource

_NOISE = set(
    """model_change thinking_level_change label custom custom_message
    compaction branch_summary usage context_edit""".split()
)
# What Pi puts in place of `/skill:NAME`: the skill's whole text. The user's own words follow.
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\r?\n.*?\n</skill>(?:\s+|\Z)', re.DOTALL)
_INJECTED_ROLES = ("custom", "hookMessage", "system", "branchSummary", "compactionSummary")
_SESSION_IN_NAME = re.compile(r"_([0-9a-f-]{36})\.jsonl$")
# All that is read of an entry of a known type, besides the arguments of calls.
_KEYS_READ = """
    type id parentId timestamp cwd parentSession name payload
    message.role message.timestamp message.toolName message.isError message.command message.output message.exitCode
    message.content.type message.content.text message.content.name
""".split()


class PiReader(Reader):
    """Reads the entries of a Pi transcript. The private facts are:

    _rewound   whether the file has an abandoned branch
    _began     when the session began
    _count     how many messages there have been, to number those without an id
    """

    keep = files.keeping(*_KEYS_READ, *(f"message.content.arguments.{name}" for name in tools.ARGUMENTS))
    _abandoned: frozenset[str] = frozenset()

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "message":  # In case the header is damaged.
            return "parentId" in record and "role" in object_of(record.get("message"))
        return record.get("type") == "session" and "id" in record and "payload" not in record

    def survey(self, lines: Lines, resumed: bool) -> bool:
        """Find the abandoned entries: those that are not on the way from the last entry back to the root.

        A rewind may abandon what is filed already, so only a file without any branch can be resumed.
        """
        parents: dict[str, str] = {}
        last_id = ""
        has_branches = False
        for _, entry in records(lines):
            if isinstance(entry, Bad) or "parentId" not in entry:
                continue
            id = text_of(entry.get("id"))
            if not id:
                continue
            parents[id] = text_of(entry["parentId"])
            if last_id and parents[id] != last_id:
                has_branches = True
            last_id = id
        if resumed:
            return not has_branches and not self.facts.get("_rewound")
        ancestor = last_id
        while ancestor in parents:  # Each entry is taken out as it is met, so a cycle ends too.
            ancestor = parents.pop(ancestor)
        # If the chain is broken, as by a damaged line, nothing is known to be abandoned.
        reached_root = not ancestor
        self._abandoned = frozenset(parents) if reached_root else frozenset()
        self.facts["_rewound"] = bool(self._abandoned)
        return True

    def read(self, record: Record) -> Sequence[Turn]:
        kind = record.get("type")
        if kind == "session":
            parent = _SESSION_IN_NAME.search(text_of(record.get("parentSession")))
            self.facts |= {
                "session_id": record.get("id"),
                "cwd": text_of(record.get("cwd")),
                "forked_from": parent[1] if parent else None,
                "_began": text_of(record.get("timestamp")),
            }
            return ()
        if kind == "session_info":
            self.title = text_of(record.get("name")).strip() or self.title
            return ()
        if kind != "message":
            return () if kind in _NOISE else self.unknown(kind, self.whole(record))
        self.facts["_count"] = self.facts.get("_count", 0) + 1
        message = object_of(record.get("message"))
        content = message.get("content")
        role = message.get("role")
        match role:
            case "user":
                text = joined(texts_in(content))
                return [self._turn(record, role, _as_typed(text), outline=text, kind="prompt")]
            case "assistant":
                return self._assistant_turns(record, content)
            case "bashExecution":
                return self._shell_turns(record, message)
            case "toolResult":
                return self._result_turns(record, message)
        return (
            ()
            if role in _INJECTED_ROLES
            else self.unknown(f"message/{role}", object_of(self.whole(record).get("message")))
        )

    def _assistant_turns(self, record: Record, content: object) -> Sequence[Turn]:
        """Return a reply with its calls, and then the questions that those put to the user."""
        text = joined(texts_in(content))
        outline = [text]
        steps = []
        asides = []
        for block in objects_of(content):
            if block.get("type") != "toolCall":
                continue
            tool = text_of(block.get("name"))
            arguments = object_of(block.get("arguments"))
            outline.append(f"[tool: {block.get('name')}]")
            steps.append(tools.call(tool, arguments))
            speech = tools.speech(tool, arguments)
            if speech:
                asides.append(self._turn(record, "assistant", speech))
        return [self._turn(record, "assistant", text, outline=joined(outline), steps=steps), *asides]

    def _shell_turns(self, record: Record, message: Record) -> Sequence[Turn]:
        """Return a command that the user ran from Pi's prompt, and its output."""
        command = text_of(message.get("command"))
        output = text_of(message.get("output"))
        steps = [tools.call("bash", {"command": command})]
        if message.get("exitCode"):
            steps.append(activity.failure(f"Exit code {message['exitCode']}\n{output}"))
        first_line = command.partition("\n")[0]
        return [self._turn(record, "user", "", outline=f"[bash: {first_line}]", steps=steps), tool_output(output)]

    def _result_turns(self, record: Record, message: Record) -> Sequence[Turn]:
        """Return what a tool's result holds: a failure, the user's answer, or mere output if that is wanted."""
        is_answer = tools.asks(text_of(message.get("toolName")))
        if not (self.tools or is_answer or message.get("isError")):
            return ()
        result = joined(texts_in(message.get("content")))
        if message.get("isError"):
            return [self._turn(record, "assistant", "", steps=[activity.failure(result)]), tool_output(result)]
        return [self._turn(record, "user", tools.quoted_answers(result)) if is_answer else tool_output(result)]

    def _turn(
        self,
        record: Record,
        role: str,
        text: str,
        *,
        outline: str = "",
        steps: Sequence[Step] = (),
        kind: Literal["prompt", "reply"] = "reply",
    ) -> Turn:
        """Make the turn of an entry.

        Entries' ids are short, so the key has a session's id too: the parent's, for an entry that a fork copied.
        """
        facts = self.facts
        id = text_of(record.get("id"))
        is_copied = facts.get("forked_from") and text_of(record.get("timestamp")) < facts["_began"]
        session = facts["forked_from"] if is_copied else facts.get("session_id")
        key = f"{session or record.get('timestamp')}/{id or facts['_count']}"
        time = instant(record.get("timestamp") or record["message"].get("timestamp"))
        return Turn(key, role, text, time, kind, "abandoned" if id in self._abandoned else "live", steps, outline)


def _as_typed(prompt: str) -> str:
    """Return a prompt with the command for a skill in place of the skill's text."""
    skill = _SKILL.match(prompt)
    return f"/skill:{skill[1]} {prompt[skill.end() :]}".strip() if skill else prompt


class Pi(TranscriptSource):
    """Files each exchange of a Pi session as a document."""

    name = "pi"
    kind = "a Pi transcript"
    reader = PiReader
    is_parallel = True
    sidecars = ("auth.json",)
