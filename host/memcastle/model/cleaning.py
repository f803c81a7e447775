"""Remove secrets, NUL and terminal escapes from whatever is stored or logged."""

import math
from itertools import accumulate
from typing import Any

from memcastle.model import limits, redaction
from memcastle.model.text import shorten, split_at, storable, strip_colours


class Cleaner:
    """Cleans every string that is stored or logged. Secrets are removed only if `redact` is set."""

    def __init__(self, redact: bool) -> None:
        self._redact = redact

    def __call__(self, text: str) -> str:
        """Return the cleaned text."""
        text = strip_colours(storable(text))
        return redaction.redact(text) if self._redact else text

    def keeps_unchanged(self, *notes: str) -> bool:
        """Return whether a source's notes to itself, such as a document's state, can be stored unchanged.

        A note that was shortened or cleaned would mislead the source, so the caller drops it instead.
        """
        return all(len(note) <= limits.STATE_CHARS and self(note) == note for note in notes)

    def label(self, text: str | None) -> str | None:
        """Return a title, name or address cleaned and shortened, or `None` if it is empty."""
        return shorten(self(text), limits.ID_CHARS) if text else None

    def text(self, text: str, offsets: list[int]) -> tuple[str, list[int]]:
        """Return a document's text cleaned, and where the offsets into it now lie."""
        if "\0" in text or "\x1b" in text:
            parts = [strip_colours(storable(part)) for part in split_at(text, offsets)]
            text = "".join(parts)
            offsets = list(accumulate(map(len, parts[:-1])))
        return redaction.redact_at(text, offsets) if self._redact else (text, offsets)

    def json(self, value: Any, depth: int = 0) -> Any:
        """Return a JSON value with every key and string cleaned, and `None` for NaN and infinity.

        Raises `ValueError` if it is nested too deep.
        """
        if depth > limits.METADATA_DEPTH:
            raise ValueError(f"it is nested more than {limits.METADATA_DEPTH} deep")
        if isinstance(value, dict):
            return {self(key): self.json(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return self(value) if isinstance(value, str) else value
