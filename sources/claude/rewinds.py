"""Find the prompts of a Claude Code session that the user rewound.

A rewind leaves its records in the file, and the next prompt names an earlier record as its parent. Parallel tool
results and injected rows share parents too, so only typed prompts are taken to branch. In doubt, a turn stays current.
"""

from dataclasses import dataclass, field

from memcastle_sdk.jsonstreams import text_of
from memcastle_sdk.transcripts import Record


@dataclass(slots=True, eq=False)
class _Prompt:
    """A typed prompt, which stands for all the records up to the next one."""

    before: "_Prompt | None"
    """The prompt that it follows in the conversation."""
    keys: list[str] = field(default_factory=list)
    """The keys of its turn, and of the prompts that were queued or given to subagents during it."""
    is_root: bool = False
    """Whether its record says that it has no parent."""
    has_children: bool = False
    is_mixed: bool = False
    """Whether a reply of another branch follows it in the file, and so is in the same document."""


class Rewinds:
    """Follows the records of one file. `resumed` says that they do not start at its top."""

    def __init__(self, resumed: bool = False) -> None:
        self._resumed = resumed
        self._start = _Prompt(None)  # It stands for whatever comes before the first prompt.
        self._unread = _Prompt(None)  # It stands for any prompt before the place where reading was resumed.
        self._prompts = [self._start]
        self._prompt_of: dict[str, _Prompt] = {}  # By the UUID of a record.
        self._reaches_further_back = False

    def follow(self, record: Record, prompt_key: str | None) -> None:
        """Take note of the next record. `prompt_key` is the key of its turn, if that is a prompt."""
        uuid = text_of(record.get("uuid"))
        if uuid in self._prompt_of:
            return  # A record that is written again stays where it first stood.
        if uuid and not record.get("isSidechain"):
            parent = self._parent_of(record)
            if prompt_key and record.get("type") == "user":
                self._prompt_of[uuid] = self._add_prompt(record, parent)
            else:
                self._prompt_of[uuid] = parent or self._prompts[-1]
                if parent and parent is not self._prompts[-1] and record.get("type") == "assistant":
                    self._prompts[-1].is_mixed = True
        if prompt_key:
            self._prompts[-1].keys.append(prompt_key)

    def _parent_of(self, record: Record) -> _Prompt | None:
        """Return the prompt that a record's parent belongs to, or `None` if it has no parent or that is lost."""
        parent_uuid = text_of(record.get("parentUuid") or record.get("logicalParentUuid"))
        parent = self._prompt_of.get(parent_uuid)
        if parent:
            parent.has_children = True
        elif parent_uuid and self._resumed and self._prompt_of:
            return self._unread
        return parent

    def _add_prompt(self, record: Record, parent: _Prompt | None) -> _Prompt:
        is_root = "parentUuid" in record and not record["parentUuid"]
        if parent is self._unread or (is_root and self._resumed and self._prompt_of):
            self._reaches_further_back = True
        if is_root and not parent and len(self._prompts) > 1:
            first = self._prompts[1]
            if first.is_root and first.has_children:  # The very first prompt was rewound.
                parent = self._start
        prompt = _Prompt(parent or self._prompts[-1], is_root=is_root)
        self._prompts.append(prompt)
        return prompt

    def withdrawn(self) -> frozenset[str] | None:
        """Return the keys of the prompts that do not lead to the last one, or `None` if that cannot be told."""
        if self._reaches_further_back:
            return None
        live = set()
        for tip in [self._prompts[-1], *(prompt for prompt in self._prompts if prompt.is_mixed)]:
            prompt: _Prompt | None = tip
            while prompt and prompt not in live:
                live.add(prompt)
                prompt = prompt.before
        return frozenset(key for prompt in self._prompts if prompt not in live for key in prompt.keys)
