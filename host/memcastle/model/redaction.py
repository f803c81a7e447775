"""Replace secrets with `[redacted:<kind>]`.

Every pattern starts with a literal. One pass finds all the literals, and a pattern is tried only where
its own stands, which is over ten times as fast as one combined pattern. All repeats are bounded or
possessive, so no text makes it slow.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

VERSION = 1
"""The version of the rules. Raise it when they change, and every document will be processed again."""

_MIN_TEXT_CHARS = 10  # `redact` passes over a shorter text, such as most keys of metadata.
_SHORT_TEXT_BYTES = 300  # Below this, a text is first checked for literals in a cheaper way.
_SHORT_PREFIX_CHARS = 3  # A token's prefix of up to this length counts only at the start of a word.
_KEY_QUALIFIER_CHARS = 12  # How far before `key` to look for a word such as `api`.
# A value looks random if it has this length, and either so many digits or so many changes from a letter to a digit.
_RANDOM_CHARS = 16
_RANDOM_DIGITS = 4
_RANDOM_CHANGES = 2

_WORD = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"

# Secrets that are known by their own form. A rule is a kind, a literal prefix, and the pattern of the rest.
# The secret is group `s`, or else the whole match.
_TOKENS = [
    (
        "private-key",
        "-----BEGIN ",
        r"[A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:[^-]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,60}-----"
        r"|(?:(?:\s|\\n){1,20}+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    ("aws-key", "AKIA", "[A-Z0-9]{16,}+"),
    ("aws-key", "ASIA", "[A-Z0-9]{16}(?![A-Z0-9])"),
    ("github-token", "gh", f"[pousr]_{_ALNUM}{{20,}}+"),
    ("github-token", "github_pat_", r"\w{22,}+"),
    ("gitlab-token", "glpat-", f"{_WORD}{{20,}}+"),
    ("api-key", "sk-", f"(?:(?:ant|proj|svcacct|admin|or)-{_WORD}{{20,}}+|{_ALNUM}{{20,}}+)"),
    ("stripe-key", "sk_", f"(?:live|test)_{_ALNUM}{{16,}}+"),
    ("stripe-key", "rk_live_", f"{_ALNUM}{{16,}}+"),
    ("slack-token", "xox", rf"[abeprs](?:\.xox[bp])?-{_WORD}{{10,}}+"),
    ("slack-token", "xapp-", rf"\d-{_WORD}{{10,}}+"),
    ("slack-webhook", "hooks.slack.com/", r"[a-z]{5,12}/(?P<s>[A-Za-z0-9/]{20,}+)"),
    ("google-key", "AIza", f"{_WORD}{{30,}}+"),
    ("google-token", "ya29.", f"{_WORD}{{20,}}+"),
    ("google-secret", "GOCSPX-", f"{_WORD}{{20,}}+"),
    ("npm-token", "npm_", f"{_ALNUM}{{36,}}+"),
    ("pypi-token", "pypi-AgE", f"{_WORD}{{40,}}+"),
    ("huggingface-token", "hf_", f"{_ALNUM}{{30,}}+"),
    ("sendgrid-key", "SG.", rf"{_WORD}{{22}}\.{_WORD}{{43}}"),
    ("memcastle-token", "mc_", "[0-9a-f]{64}"),
    ("jwt", "eyJ", rf"{_WORD}{{8,2000}}+\.eyJ{_WORD}{{8,}}+\.{_WORD}{{8,}}+"),
    ("url-token", "://", r"(?P<s>[A-Za-z0-9_-]{20,200}+)@"),
    ("password", "://", r"[^\s/:@\"'<>]{0,100}+:(?P<s>[^\s/@\"'<>${%][^\s/@\"'<>]{2,200}+)@"),
]

# Secrets that are known by the label before them. These rules run on lower-case text, and count only if the value looks
# random. The value is group `quoted` or, if it has no quotes, group `s`.
_VALUE = r"(?P<s>[a-z0-9+/_~.-]{16,}+=*+)(?![(\[])"
# What may stand between a label and its value: `"] = `, `: str = `, `     = `, ` => `.
_ASSIGNED = r"\\?[\"'`]?\]?(?:: ?[a-z]{3,9} (?==))?[ \t]{0,40}+(?:=>|:=|[:=])[ \t]{0,40}+\\?"
_QUOTED = r"[\"'`](?P<quoted>[^\s\"'`\\${<%][^\s\"'`\\]{7,500}+)(?=\\?[\"'`])"
_BARE_PASSWORD = r"(?P<s>[^\s\"'`\\(\[{$<,;][^\s\"'`\\(\[{<,;]{7,}+)(?![(\[{])"
_LABELLED = [
    ("secret", "key", f"{_ASSIGNED}(?:{_QUOTED}|{_VALUE})"),
    ("secret", "secret", f"{_ASSIGNED}(?:{_QUOTED}|{_VALUE})"),
    ("secret", "token", f"{_ASSIGNED}(?:{_QUOTED}|{_VALUE})"),
    ("password", "passw", f"(?:or)?d{_ASSIGNED}(?:{_QUOTED}|{_BARE_PASSWORD})"),
    ("bearer-token", "bearer ", _VALUE),
    ("basic-auth", "authorization: basic ", _VALUE),
]
# Most keys are no secret, so the label `key` counts only after one of these words.
_SECRET_KEY = re.compile(r"(?:api|access|secret|private|auth|license|signing|encryption)[ _.-]?$")
_LETTERS_THEN_DIGITS = re.compile(r"[a-z][0-9]")
# A name in code, such as `self.oauth2_client.token`.
_IDENTIFIER = re.compile(r"_*[a-z]+\d{0,3}(?:[._]+(?:[a-z]+\d{0,3}|\d{1,4}))+")
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str


class _Rules:
    """A table of rules, with an automaton that finds all their literals in one pass."""

    def __init__(self, table: list[tuple[str, str, str]]) -> None:
        self._table = table
        literals = [literal.encode() for _, literal, _ in table]
        self._automaton = BytesAhoCorasick(literals)
        self._any_literal = re.compile(b"|".join(map(re.escape, literals)))

    def matches(self, text: str, ascii_text: bytes) -> Iterator[tuple[str, str, re.Match[str]]]:
        """Yield each match in the text, after the kind and the literal of its rule.

        `ascii_text` is the text with one byte for each character, so that an offset in one is an offset in the other.
        """
        # The automaton gives up the interpreter's lock, which would cost a short text far more than it saves.
        if len(ascii_text) < _SHORT_TEXT_BYTES and not self._any_literal.search(ascii_text):
            return
        last_end: dict[int, int] = {}  # By rule. No rule is tried again inside its own match.
        for rule, start, _ in self._automaton.find_matches_as_indexes(ascii_text, overlapping=True):
            if start < last_end.get(rule, 0):
                continue
            kind, literal, rest = self._table[rule]
            if match := _compiled(literal, rest).match(text, start):
                last_end[rule] = match.end()
                yield kind, literal, match


@cache
def _compiled(literal: str, rest: str) -> re.Pattern[str]:
    """Return a rule's pattern. It is compiled when its literal is first met, which for most rules is never."""
    return re.compile(re.escape(literal) + rest)


_TOKEN_RULES = _Rules(_TOKENS)
_LABELLED_RULES = _Rules(_LABELLED)


def redact(text: str) -> str:
    """Return the text with `[redacted:<kind>]` in place of each secret."""
    if len(text) < _MIN_TEXT_CHARS:
        return text
    redacted, _ = redact_at(text, ())
    return redacted


def redact_at(text: str, offsets: Sequence[int]) -> tuple[str, list[int]]:
    """Return the redacted text, and where the offsets now lie. One inside a secret moves to its end."""
    ascii_text = text.encode("ascii", "replace")
    secrets = [*_tokens(text, ascii_text), *_labelled(text, ascii_text)]
    if not secrets:
        return text, list(offsets)

    parts: list[str] = []
    old_end = 0  # How much of the text has been copied or replaced.
    new_end = 0  # How long the parts are.
    # The text falls into regions, and a new one starts just inside each secret. The offsets in a region all shift by
    # the same amount, but to no less than its floor, which is the end of that secret's replacement.
    region_starts = [0]
    floors_and_shifts = [(0, 0)]
    for start, end, kind in sorted(secrets, key=_earliest_longest):
        if start >= old_end:  # Otherwise it overlaps the secret before it, and shares that one's replacement.
            replacement = f"[redacted:{kind}]"
            parts += (text[old_end:start], replacement)
            new_end += start - old_end + len(replacement)
            region_starts.append(start + 1)
            floors_and_shifts.append((0, 0))
        old_end = max(old_end, end)
        floors_and_shifts[-1] = (new_end, new_end - old_end)
    parts.append(text[old_end:])

    moved = []
    for offset in offsets:
        floor, shift = floors_and_shifts[bisect_right(region_starts, offset) - 1]
        moved.append(max(floor, offset + shift))
    return "".join(parts), moved


def _earliest_longest(secret: _Secret) -> tuple[int, int]:
    return secret.start, -secret.end


def _tokens(text: str, ascii_text: bytes) -> Iterator[_Secret]:
    """Yield the secrets that are known by their own form."""
    for kind, literal, match in _TOKEN_RULES.matches(text, ascii_text):
        if "s" in match.re.groupindex:
            yield _Secret(*match.span("s"), kind)
        elif len(literal) > _SHORT_PREFIX_CHARS or _starts_a_word(text, match.start()):
            yield _Secret(*match.span(), kind)


def _starts_a_word(text: str, at: int) -> bool:
    """Return whether a word starts at this offset, which tells `sk-…` from `task-…`.

    An escape such as `\\n` or `%20` ends a word too.
    """
    before = text[max(0, at - 3) : at].rjust(3)
    follows_alphanumeric = before[-1].isascii() and before[-1].isalnum()
    follows_escape = before[-2] == "\\" or before[-3] == "%"
    return not follows_alphanumeric or follows_escape


def _labelled(text: str, ascii_text: bytes) -> Iterator[_Secret]:
    """Yield the secrets that are known by a label, such as `password = …`."""
    lower = text.lower()
    if len(lower) != len(text):  # A letter such as `İ` has become two, which would shift every offset after it.
        lower = text.translate(_ASCII_LOWER)
    for kind, literal, match in _LABELLED_RULES.matches(lower, ascii_text.lower()):
        start = match.start()
        if literal == "key" and not _SECRET_KEY.search(lower, max(0, start - _KEY_QUALIFIER_CHARS), start):
            continue
        group = match.lastgroup or "s"
        if _looks_random(match[group], kind, may_be_code=group == "s"):
            yield _Secret(*match.span(group), kind)


def _looks_random(value: str, kind: str, *, may_be_code: bool) -> bool:
    """Return whether a labelled value is a secret, and not code such as `token = self.oauth2_client.token`."""
    # People choose passwords such as `summer_2024`, so there only a dot shows that it is code.
    if may_be_code and _IDENTIFIER.fullmatch(value) and (kind != "password" or "." in value):
        return False
    digits = sum(map(str.isdigit, value))
    if kind == "password":
        return digits > 0
    is_mixed = len(_LETTERS_THEN_DIGITS.findall(value)) >= _RANDOM_CHANGES or digits >= _RANDOM_DIGITS
    return len(value) >= _RANDOM_CHARS and is_mixed and "://" not in value
