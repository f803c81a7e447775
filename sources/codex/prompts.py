"""Tell what the user typed from what Codex sends in the user's name.

Newer rollouts label each part of a message. In the others, a part is injected if it is wholly an envelope, since a
person may well start a prompt with the same words.
"""

import re
from dataclasses import dataclass, field

from memcastle_sdk.conversations import joined, texts_in, without_injected
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of
from memcastle_sdk.transcripts import Record

_ENVELOPE_TAGS = frozenset(
    """environment_context user_instructions turn_aborted skill subagent_notification user_shell_command user_action
    codex_internal_context goal_context hook_prompt recommended_plugins""".split()
)
_OPENING_TAG = re.compile(r"\s*<([a-z][a-z0-9_]*)(?:\s[^>]*)?>")
_IMAGE_MARK = re.compile(r"<image(?: name=[^>]*)?>|</image>")
_AGENTS_FILE = re.compile(
    r"# AGENTS\.md instructions(?:[^\n]*\n\s*<INSTRUCTIONS>.*</INSTRUCTIONS>"
    r"| for (?:/|[A-Z]:\\)[^\n]*\n(?!\s*<INST).*)",
    re.DOTALL,
)
_SHELL_COMMAND = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)
_TYPED_LABELS = ("user.text", "user.input_text")
_AFTER_IDE_CONTEXT = "## My request for Codex:"
# Parts that start so have no outline. The ids of documents depend on this list, so it never changes.
_UNCOUNTED_STARTS = (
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


@dataclass
class Message:
    """A message in the user's name, sorted by who wrote each part."""

    outline: str
    """See `Turn.outline`."""
    has_image: bool
    typed: str = ""
    injected: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """What the user ran from Codex's prompt."""
    doubted: dict[str, str] = field(default_factory=dict)
    """The parts that look like envelopes of a kind that is not known, each with its tag."""


def read(item: Record) -> Message:
    """Sort the parts of a message whose role is `user`."""
    content = item.get("content")
    parts = _labelled_parts(item)
    counted = [text for text, _ in parts if not text.lstrip().startswith(_UNCOUNTED_STARTS)]
    message = Message(
        outline=joined(text.partition(_AFTER_IDE_CONTEXT)[2] or text for text in counted),
        has_image=any(block.get("type") == "input_image" for block in objects_of(content)),
    )
    typed = []
    for part, label in parts:
        text = without_injected(part).strip()
        tag = _envelope_tag(text)
        if _IMAGE_MARK.fullmatch(text):
            continue
        if label in _TYPED_LABELS:
            typed.append(_without_ide_context(text))
        elif tag in _ENVELOPE_TAGS or _AGENTS_FILE.fullmatch(text) or _is_label_of_context(label):
            message.injected.append(text)
            message.commands += _SHELL_COMMAND.findall(text) if tag == "user_shell_command" else []
        elif "_" in tag:  # Codex names its envelopes so, and no tag of HTML has an underscore.
            message.doubted[text] = tag
        else:
            typed.append(_without_ide_context(text))
    message.typed = joined(typed)
    return message


def typed_in(event: Record) -> str:
    """Return the prompt that an event repeats, if it does. Only what the user really sent has such an event."""
    if event.get("type") == "user_message":
        return text_of(event.get("message")).strip()
    item = object_of(event.get("item"))
    return joined(texts_in(item.get("content"))) if item.get("type") == "UserMessage" else ""


def _labelled_parts(item: Record) -> list[tuple[str, str]]:
    """Return the texts of a message, each with its label or the empty string."""
    content = item.get("content")
    blocks = objects_of(content)
    labels = object_of(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if not blocks or not isinstance(labels, list) or len(labels) != len(blocks):
        return [(text, "") for text in texts_in(content)]
    return [(text, text_of(label)) for block, label in zip(blocks, labels, strict=True) for text in texts_in([block])]


def _is_label_of_context(label: str) -> bool:
    return "." in label and not label.startswith("user.")


def _envelope_tag(text: str) -> str:
    """Return the first tag of a text that is nothing but one or more envelopes, and otherwise the empty string."""
    first = _OPENING_TAG.match(text)
    opening = first
    while first and opening:
        closing = f"</{opening[1]}>"
        end = text.rfind(closing, opening.end())
        if end < 0:
            break
        if end + len(closing) == len(text):
            return first[1]
        opening = _OPENING_TAG.match(text, end + len(closing))
    return ""


def _without_ide_context(text: str) -> str:
    """Return a prompt without the open files and the selection, which an editor puts before it under a heading."""
    context, _, request = text.partition(_AFTER_IDE_CONTEXT)
    return request if request and (not context or context.startswith("#")) else text
