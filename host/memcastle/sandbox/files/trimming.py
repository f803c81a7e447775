"""Drop from JSON Lines the keys that a source does not read, which is far quicker here than parsing them is there."""

import json
from functools import lru_cache
from typing import Any

import msgspec

from memcastle.model.contract import Refusal

_MAX_KEEP_CHARS = 10_000


def trim_lines(lines: list[bytes], keep: str) -> bytes:
    """Join lines of UTF-8, each object with only the keys in `keep`: see `read-trimmed` in the contract.

    A line that is not strict JSON, or that has another shape, stays as it is, for the source to judge.
    """
    decode = _decoder(keep).decode
    encode = msgspec.json.Encoder().encode
    trimmed = []
    for line in lines:
        try:
            trimmed.append(encode(decode(line)) + (b"\n" if line.endswith(b"\n") else b""))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            trimmed.append(line)
    return b"".join(trimmed)


@lru_cache(maxsize=8)
def _decoder(keep: str) -> msgspec.json.Decoder[Any]:
    if len(keep) > _MAX_KEEP_CHARS:
        raise Refusal("too-large", f"the keys to keep take more than {_MAX_KEEP_CHARS:,} characters")
    try:
        return msgspec.json.Decoder(_object_type(json.loads(keep)))
    except (ValueError, RecursionError) as error:
        raise Refusal("failed", f"the keys to keep cannot be used: {error}") from None


def _object_type(keep: object) -> Any:
    """Return the type of an object that has only these keys. What is kept whole is checked, but never decoded."""
    if not isinstance(keep, dict):
        raise ValueError("they must be an object, whose values are `true` or such objects")
    fields: list[tuple[str, Any, Any]] = []
    for number, (key, inner) in enumerate(keep.items()):
        value_type = msgspec.Raw if inner is True else _trimmed_type(inner)
        fields.append((f"field_{number}", value_type, msgspec.field(name=key, default=msgspec.UNSET)))
    return msgspec.defstruct("Kept", fields, gc=False)


def _trimmed_type(keep: object) -> Any:
    """Return the type of a value in which `keep` trims an object, or each object of an array."""
    kept = _object_type(keep)
    return kept | list[kept] | str | None  # type: ignore[valid-type]
