"""Split a note into its YAML frontmatter and its body."""

import re
from typing import Any

import yaml

_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_MAX_CHARS = 64 * 1024


class _Loader(yaml.BaseLoader):
    """Leaves every value a string. Refuses aliases, with which a few lines could fill the memory."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not read")
        return super().compose_node(parent, index)


def split(text: str) -> tuple[dict[str, Any] | None, str]:
    """`None`, and all of the text, if it opens frontmatter that cannot be read."""
    if not re.match(r"---[ \t]*\n", text):
        return {}, text
    if (found := _FRONTMATTER.match(text)) and len(found[1]) <= _MAX_CHARS:
        try:
            fields = yaml.load(found[1], _Loader) or {}
        except (yaml.YAMLError, RecursionError):
            return None, text
        if isinstance(fields, dict):
            return {key.lower(): value for key, value in fields.items()}, text[found.end() :]
    return None, text


def listed(value: Any, separators: str = ",") -> list[str]:
    """A field that may be a list or one string."""
    if isinstance(value, list):  # YAML reads an unquoted [[name]] as a list in a list.
        return [word for each in value for word in listed(each, "\n")]
    words = re.split(f"[{separators}]", value) if isinstance(value, str) else []
    return [word.strip() for word in words if word.strip()]
