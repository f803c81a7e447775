"""Turn the spans that ChatGPT marks with private-use characters into the words that the user saw.

A span is U+E200, its kind, one or more fields that each follow a U+E202, and U+E201.
"""

import re
from typing import Any

from memcastle_sdk import jsonstreams
from memcastle_sdk.jsonstreams import object_of, text_of

_SPAN = re.compile("\ue200([^\ue200\ue201]*)\ue201")
# U+E203 and U+E204 wrap real text, so only the marks go. The others are older forms of citation.
_LEFTOVERS = re.compile(
    "[\ue200-\ue206]|【[^【】]{0,200}†[^【】]{0,200}】|" + r"\u200b?:contentReference\[oaicite:\d+\]\{index=\d+\}"
)
# Citations, and galleries of what a search found.
_WITHOUT_WORDS = {"cite", "filecite", "memcite", "navlist", "filenavlist", "i", "image_group"}
_SEARCH_RESULT = re.compile(r"turn\d+[a-z_]+\d+|(?:search|news|view)\d+")


def plain_text(text: str) -> str:
    """Return a message without its citations, and with the names and labels of its other spans in their places."""
    if text.isascii() and "oaicite" not in text:
        return text
    return _LEFTOVERS.sub("", _SPAN.sub(_words_of_span, text)).strip()


def _words_of_span(span: re.Match[str]) -> str:
    kind, *fields = span[1].split("\ue202")
    if kind in _WITHOUT_WORDS:
        return ""
    all_words = [_words_of_field(field) for field in fields if not _SEARCH_RESULT.fullmatch(field)]
    words = [word for word in dict.fromkeys(all_words) if word]
    if len(words) == 2 and words[1].startswith(("http://", "https://")):
        return f"{words[0]} ({words[1]})"
    return " ".join(words)


def _words_of_field(field: str) -> str:
    """Return what a field shows. It is either the very words, or JSON."""
    try:
        value = jsonstreams.loads(field)
    except ValueError:
        return field
    if isinstance(value, list):
        return _name_in(value)
    if not isinstance(value, dict):
        return field
    if isinstance(value.get("selections"), list):  # A row of products.
        return ", ".join(filter(None, map(_name_in, value["selections"])))
    # A widget, such as a formula, has its text one level down.
    holders = [value, *map(object_of, value.values())]
    texts = [text_of(holder.get("content") or holder.get("name")) for holder in holders]
    return " ".join(filter(None, texts))


def _name_in(entity: Any) -> str:
    """Return the name in `[category, name, description]`, of which only the name is shown."""
    match entity:
        case [_, str(name), *_] | [str(name)]:
            return name
    return ""
