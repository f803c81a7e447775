"""Make all that is stored or logged fit for that: without secrets, NUL or terminal escapes."""

import math
from itertools import accumulate
from typing import Any

from memcastle.model import limits, redaction
from memcastle.model.text import shorten, split_at, storable, strip_colours


class Cleaner:
    """Every string that is stored or logged passes through here."""

    def __init__(self, redact: bool) -> None:
        self._redact = redact

    def __call__(self, text: str) -> str:
        text = strip_colours(storable(text))
        return redaction.redact(text) if self._redact else text

    def leaves(self, *notes: str) -> bool:
        """Whether a source's notes to itself can be kept as they are. Altered, they would mislead it."""
        return all(len(note) <= limits.STATE_CHARS and self(note) == note for note in notes)

    def label(self, text: str | None) -> str | None:
        return shorten(self(text), limits.ID_CHARS) if text else None

    def text(self, text: str, offsets: list[int]) -> tuple[str, list[int]]:
        if "\0" in text or "\x1b" in text:
            parts = [strip_colours(storable(part)) for part in split_at(text, offsets)]
            text, offsets = "".join(parts), [*accumulate(map(len, parts[:-1]))]
        return redaction.redact_at(text, offsets) if self._redact else (text, offsets)

    def json(self, value: Any, depth: int = 0) -> Any:
        if depth > limits.METADATA_DEPTH:
            raise ValueError(f"it is nested more than {limits.METADATA_DEPTH} deep")
        if isinstance(value, dict):
            return {self(key): self.json(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return self(value) if isinstance(value, str) else value
