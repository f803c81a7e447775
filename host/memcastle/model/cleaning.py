"""Remove secrets, NUL and terminal escapes from whatever is stored or logged."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

from memcastle.model import limits, redaction
from memcastle.model.redaction.metadata import label_of, redact_member
from memcastle.model.text import shorten, split_at, storable, strip_colours

_REMEMBERED_TEXTS = 4_096
_REMEMBERED_CHARS = 500


class Cleaner:
    """Cleans every string that is stored or logged. Secrets are removed only if `redact` is set."""

    def __init__(self, redact: bool) -> None:
        self._redact = redact

    def __call__(self, text: str) -> str:
        """Return the cleaned text."""
        text = _plain(text)
        return redaction.redact(text) if self._redact else text

    def remembering(self) -> "Cleaner":
        """Return a cleaner that is quicker with short texts that repeat. It holds them, so keep it for one run only."""
        return _RememberingCleaner(self._redact)

    def key(self, text: str) -> str:
        """Return a text that something is stored under, such as a collection, cleaned as every release cleans it."""
        text = _plain(text)
        return redaction.redact_key(text) if self._redact else text

    def accepts(self, text: str) -> bool:
        """Return whether a text that must stay as it is, such as an id, can be stored. What once could, always can."""
        return _plain(text) == text and not (self._redact and redaction.must_refuse(text))

    def accepts_json(self, value: Any) -> bool:
        """Return whether `accepts` holds for every key and string of a JSON value."""
        return all(map(self.accepts, _strings_in(value)))

    def keeps_unchanged(self, *notes: str) -> bool:
        """Return whether a source's notes to itself, such as a document's state, can be stored unchanged.

        A note that was shortened or cleaned would mislead the source, so the caller drops it instead.
        """
        return all(len(note) <= limits.STATE_CHARS and self._keeps(note) for note in notes)

    def keeps_cursor(self, cursor: Any) -> bool:
        """Return whether a cursor's JSON value can be stored unchanged. Raises `ValueError` if nested too deep."""
        return Cleaner(redact=False).json(cursor) == cursor and all(map(self._keeps, _strings_in(cursor)))

    def _keeps(self, note: str) -> bool:
        return _plain(note) == note and not (self._redact and redaction.must_drop(note))

    def label(self, text: str | None) -> str | None:
        """Return a title, name or address cleaned and shortened, or `None` if it is empty."""
        return shorten(self(text), limits.ID_CHARS) if text else None

    def text(self, text: str, offsets: list[int]) -> tuple[str, list[int]]:
        """Return a document's text cleaned, and where the offsets into it now lie."""
        if "\0" in text or "\x1b" in text:
            parts = [_plain(part) for part in split_at(text, offsets)]
            text = "".join(parts)
            offsets = list(accumulate(map(len, parts[:-1])))
        return redaction.redact_at(text, offsets) if self._redact else (text, offsets)

    def json(self, value: Any, depth: int = 0, label: str = "") -> Any:
        """Return a JSON value with every key and string cleaned, and `None` for NaN and infinity.

        A key is the label of its value, as in `{"password": …}`. Raises `ValueError` if it is nested too deep.
        """
        if depth > limits.METADATA_DEPTH:
            raise ValueError(f"it is nested more than {limits.METADATA_DEPTH} deep")
        if isinstance(value, dict):
            return {self(key): self.json(item, depth + 1, label_of(key, value)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, depth + 1, label) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if isinstance(value, str):
            value = self(value)
        return redact_member(label, value, redaction.redact_pieces) if self._redact else value


class _RememberingCleaner(Cleaner):
    """Remembers the latest short texts. A run's documents share most of their tags, folders and keys of metadata."""

    def __init__(self, redact: bool) -> None:
        super().__init__(redact)
        self._clean = Cleaner(redact)
        self._remembered = lru_cache(_REMEMBERED_TEXTS)(self._clean)

    def __call__(self, text: str) -> str:
        return self._remembered(text) if len(text) <= _REMEMBERED_CHARS else self._clean(text)


def _plain(text: str) -> str:
    return strip_colours(storable(text))


def _strings_in(value: Any) -> Iterator[str]:
    """Yield every key and string of a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
