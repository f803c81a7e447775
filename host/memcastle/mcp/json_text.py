"""Write a tool's answer as JSON text of at most `AGENT_ANSWER_CHARS`, in which every label and escape counts."""

import json
from itertools import islice
from typing import Any

from memcastle.mcp.fitting import most_that_fit
from memcastle.model import limits
from memcastle.model.errors import MemcastleError
from memcastle.model.serial import to_json
from memcastle.model.text import shorten, storable

_TEXT_CHARS = (limits.MESSAGE_CHARS, 300, 40)  # Each is tried in turn.
_MOST_KEYS = 50  # More than any result has fields, so only a mapping of the user's own is cut.


def dump(value: object) -> str:
    """Return a value as JSON text, without the spaces that would cost an agent tokens."""
    return storable(json.dumps(to_json(value), ensure_ascii=False, separators=(",", ":")))


def fits(value: object) -> bool:
    """Return whether a value is short enough for an answer."""
    return len(dump(value)) <= limits.AGENT_ANSWER_CHARS


def shorten_escaped(text: str, max_chars: int) -> str:
    """Return a text that takes at most `max_chars` in JSON, where a control character takes six."""

    def is_short(chars: int) -> bool:
        return len(dump(shorten(text, chars))) - len('""') <= max_chars

    return shorten(text, most_that_fit(max_chars, is_short))


def answer_text(answer: object) -> str:
    """Return an answer as JSON text. If it is too long, its texts and lists are cut and it is marked `truncated`.

    The tools that give drawers fit their own answers, since only they can say how to get the rest.
    """
    if fits(answer):
        return dump(answer)
    value = to_json(answer)
    for chars in _TEXT_CHARS:
        value = _with_short_texts(value, chars)
        items = _most_items(value)
        if items:
            return dump(_marked(_with_short_lists(value, items)))
    return dump(_marked([] if isinstance(value, list) else {}))


def error_text(error: MemcastleError) -> str:
    """Return an error as JSON text, with its texts cut short, since a message may repeat what it was given."""
    return dump({key: shorten_escaped(text, limits.MESSAGE_CHARS) for key, text in error.to_json().items()})


def _most_items(value: Any) -> int:
    """Return how long the lists of a value may be, for it to fit."""
    return most_that_fit(limits.AGENT_RESULTS, lambda items: fits(_marked(_with_short_lists(value, items))))


def _marked(cut: Any) -> Any:
    """Put `truncated` into an answer that was cut or, if it is a list, into its last item. Return the answer."""
    marked = cut[-1] if cut and isinstance(cut, list) else cut
    if isinstance(marked, dict) and not marked.get("truncated"):
        marked["truncated"] = True
    return cut


def _with_short_texts(value: Any, chars: int) -> Any:
    """Return a copy of a JSON value with at most `chars` in each text and key, and no huge list or mapping."""
    if isinstance(value, dict):
        kept = islice(value.items(), _MOST_KEYS)
        return {shorten_escaped(str(key), chars): _with_short_texts(item, chars) for key, item in kept}
    if isinstance(value, list):
        return [_with_short_texts(item, chars) for item in value[: limits.AGENT_RESULTS]]
    if isinstance(value, str):
        return shorten_escaped(value, chars)
    return value


def _with_short_lists(value: Any, items: int) -> Any:
    """Return a copy of a JSON value with at most so many `items` in each list."""
    if isinstance(value, dict):
        return {key: _with_short_lists(item, items) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_short_lists(item, items) for item in value[:items]]
    return value
