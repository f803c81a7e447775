"""Tell in plain words where a drawer came from, and what its links mean."""

from collections.abc import Iterator, Mapping
from typing import Any

ACTIVITY_TITLES = {
    "branch": "Branches",
    "edited": "Files edited",
    "read": "Files read",
    "command": "Commands run",
    "error": "Errors",
}

_CHANNELS = {
    "cli": "the command line",
    "http": "the REST API",
    "mcp": "an agent's tools",
    "python": "a Python program",
    "web": "the web pages",
    "tui": "the terminal interface",
}

# What each kind of link means for the drawer at its start, and for the one at its end.
_LINK_TITLES = {
    "builds-on": ("Builds on", "Is built on by"),
    "child-of": ("Belongs to", "Is the parent of"),
    "closes": ("Closes", "Is closed by"),
    "contradicts": ("Contradicts", "Is contradicted by"),
    "mentions": ("Mentions", "Is mentioned by"),
    "related-to": ("Is related to", "Is related to"),
    "replies-to": ("Replies to", "Is answered by"),
    "superseded-by": ("Was replaced by", "Replaces"),
    "supersedes": ("Replaces", "Was replaced by"),
}


def channel_text(requested_by: str) -> str:
    """Say through what a drawer was stored, such as `the command line`."""
    return _CHANNELS.get(requested_by, requested_by)


def link_title(kind: str, *, is_outgoing: bool) -> str:
    """Return the heading for a drawer's links of one kind. A source may have kinds of its own."""
    words = kind.replace("-", " ").replace("_", " ")
    outgoing, incoming = _LINK_TITLES.get(kind, (words.capitalize(), f"Is linked to as “{words}” by"))
    return outgoing if is_outgoing else incoming


def metadata_rows(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each value of a document's metadata in words, with its dotted key. Empty ones are left out."""
    for key, value in metadata.items():
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            value = {str(place): item for place, item in enumerate(value, start=1)}
        if isinstance(value, dict):
            yield from metadata_rows(value, f"{prefix}{key}.")
            continue
        items = value if isinstance(value, list) else [value]
        text = ", ".join(_value_text(item) for item in items if item is not None)
        if text:
            yield prefix + key, text


def _value_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)
