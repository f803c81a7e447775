"""Split a note into its YAML frontmatter and its body."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from memcastle_sdk.places import is_nested_too_deep

_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_MAX_CHARS = 64 * 1024


class _Loader(yaml.BaseLoader):
    """Leaves every value a string. Refuses aliases, with which a few lines could fill the memory."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not read")
        return super().compose_node(parent, index)


def split(text: str) -> tuple[dict[str, Any] | None, str]:
    """Return a note's fields, with keys in lower case, and its body.

    If it opens frontmatter that cannot be read, the fields are `None` and the body is all of the text.
    """
    if not re.match(r"---[ \t]*\n", text):
        return {}, text
    found = _FRONTMATTER.match(text)
    if not found or len(found[1]) > _MAX_CHARS:
        return None, text
    try:
        fields = yaml.load(found[1], _Loader) or {}
    except (yaml.YAMLError, RecursionError):
        return None, text
    if not isinstance(fields, dict) or is_nested_too_deep(fields):
        return None, text
    return {key.lower(): value for key, value in fields.items()}, text[found.end() :]


def listed(value: Any, separators: str = ",") -> list[str]:
    """Return the words of a field that may be a list, or one string with any of the separators between them."""
    if isinstance(value, list):  # YAML reads an unquoted [[name]] as a list in a list.
        return [word for item in value for word in listed(item, "\n")]
    words = re.split(f"[{separators}]", value) if isinstance(value, str) else []
    return [word.strip() for word in words if word.strip()]


def texts_in(value: Any) -> list[str]:
    """Return every string in a field, at any depth."""
    return [child for child in _descendants(value) if isinstance(child, str)]


def unquoted_links(value: Any) -> list[str]:
    """Return each `[[name]]` in a field that was not in quotes, and that YAML therefore read as a list in a list."""
    links = []
    for child in _descendants(value):
        match child:
            case [[str(name)]]:
                links.append(f"[[{name}]]")
    return links


def _descendants(value: Any) -> Iterator[Any]:
    """Yield a value and all that it holds, in order."""
    yield value
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _descendants(child)


def as_lines(value: Any, key: str = "", indent: str = "") -> Iterator[str]:
    """Yield a `key: value` line for each string in the fields that is not blank.

    Each item of a list repeats the key, since that is how the host's redaction knows a password.
    """
    if isinstance(value, dict):
        if key:
            yield f"{indent}{key}:"
            indent += "  "
        for child_key, child in value.items():
            yield from as_lines(child, child_key, indent)
    elif isinstance(value, list):
        for child in value:
            yield from as_lines(child, key, indent)
    elif value.strip():
        yield f"{indent}{key}: {value.strip()}"
