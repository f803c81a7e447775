"""Replace secrets with `[redacted:<kind>]`.

`engine` runs the rules, which are in `providers`, `private_keys`, `urls`, `headers`, `labels`, `commands` and
`credential_files`. They find a value's end with `values`, and tell a secret from code and prose with `judging`.

The rules are imported when the first text is redacted, so a command that redacts nothing does not pay for them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

from memcastle.model.redaction.spans import GUESSED_KIND, Secret, outside_markers, replace_secrets
from memcastle.model.text import split_at

VERSION = 2
"""The version of the rules. Raise it when they change: every document will be processed again, and `doctor` will ask
for `repair --redact`."""

_MIN_TEXT_CHARS = 8  # A shorter text, such as most keys of metadata, has no room for a label and a secret.
_MAX_PASSES = 4


def redact(text: str) -> str:
    """Return the text with `[redacted:<kind>]` in place of each secret."""
    redacted, _ = redact_at(text, ())
    return redacted


def redact_at(text: str, offsets: Sequence[int]) -> tuple[str, list[int]]:
    """Return the redacted text, and where the offsets now lie. One inside a secret moves to its end."""
    moved = list(offsets)
    # A replacement changes what stands beside its neighbours, which may show one of them to be a secret too.
    for _ in range(_MAX_PASSES):
        secrets = _find(text)
        if not secrets:
            break
        text, moved = replace_secrets(text, secrets, moved)
    return text, moved


def redact_pieces(pieces: list[str]) -> list[str]:
    """Redact adjoining pieces as one text, since a secret may have been cut in two, and return what each becomes."""
    offsets = list(accumulate(map(len, pieces[:-1])))
    text, cuts = redact_at("".join(pieces), offsets)
    return split_at(text, cuts)


def redact_key(text: str) -> str:
    """Return a text that something is stored under, such as a locator, redacted by rules that never change.

    Under other rules the same thing would get another key, and be filed twice.
    """
    if len(text) < _MIN_TEXT_CHARS:
        return text
    redacted, _ = replace_secrets(text, _version_1_finder()(text), ())
    return redacted


def must_refuse(text: str) -> bool:
    """Return whether to refuse an id or a setting as a secret.

    The first rules and today's must agree, so that nothing is refused that an earlier release accepted.
    """
    return redact_key(text) != text and bool(_find(text))


def must_drop(note: str) -> bool:
    """Return whether a source's note to itself, such as a cursor, holds a secret and cannot be stored.

    Such notes are full of hashes and paging tokens. So a value that is merely random, after a word such as `key`,
    counts only if the first rules found it too.
    """
    kinds = {secret.kind for secret in _find(note)}
    if kinds == {GUESSED_KIND}:
        return redact_key(note) != note
    return bool(kinds)


def _find(text: str) -> list[Secret]:
    if len(text) < _MIN_TEXT_CHARS:
        return []
    return outside_markers(text, _finder()(text))


@cache
def _finder() -> Callable[[str], list[Secret]]:
    from memcastle.model.redaction import commands, credential_files, headers, labels, private_keys, providers, urls
    from memcastle.model.redaction.engine import Scanner

    modules = (providers, private_keys, urls, headers, labels, commands, credential_files)
    return Scanner([rule for module in modules for rule in module.RULES]).find


@cache
def _version_1_finder() -> Callable[[str], list[Secret]]:
    from memcastle.model.redaction.version_1 import find

    return find
