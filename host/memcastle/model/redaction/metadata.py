"""Redact JSON values, in which a label and its value are separate strings."""

from collections.abc import Callable, Mapping
from typing import Any

from memcastle.model.redaction.label_names import classify

Rule = Callable[[list[str]], list[str]]
"""Takes the adjoining pieces of one text, and returns what each of them becomes."""

_LABEL_CHARS = 80
_HEADERS = ("authorization", "cookie")
_NAMES_OF_VALUES = ("name", "Name", "key", "Key", "ParameterKey")
_VALUES = ("value", "Value", "ParameterValue")


def label_of(key: str, members: Mapping[str, Any]) -> str:
    """Return the label of an object's member: its key or, in `{"name": …, "value": …}`, the name."""
    if key in _VALUES:
        for name in _NAMES_OF_VALUES:
            if isinstance(members.get(name), str):
                return str(members[name])
    return key


def redact_member(label: str, value: Any, rule: Rule) -> Any:
    """Return a string or a whole number as the rule leaves it when it follows its label. Return any other as it is."""
    if type(value) not in (str, int) or not _is_telling(label[-_LABEL_CHARS:]):
        return value
    text = str(value)
    quote = "'" if '"' in text else '"'
    _, redacted, _ = rule([f'"{label[-_LABEL_CHARS:]}": {quote}', text, f"{quote}, and more"])
    return value if redacted == text else redacted


def _is_telling(label: str) -> bool:
    return classify(label) is not None or label.lower().endswith(_HEADERS)
