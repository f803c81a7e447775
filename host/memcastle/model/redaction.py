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
"""Raise it when the rules change, and every document will be processed again."""

_SHORTEST, _BRIEF_BYTES = 10, 300
_WORD = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"

# kind, literal prefix, the pattern of the rest. The secret is group `s`, or else the whole match.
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

# These run on lower-case text, and count only if the value looks random.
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
_SECRET_KEY = re.compile(r"(?:api|access|secret|private|auth|license|signing|encryption)[ _.-]?$")
_LETTERS_THEN_DIGITS = re.compile(r"[a-z][0-9]")
_IDENTIFIER = re.compile(r"_*[a-z]+\d{0,3}(?:[._]+(?:[a-z]+\d{0,3}|\d{1,4}))+")
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str


class _Rules:
    def __init__(self, table: list[tuple[str, str, str]]) -> None:
        self._table = table
        self._literals = BytesAhoCorasick(literals := [literal.encode() for _, literal, _ in table])
        self._any = re.compile(b"|".join(map(re.escape, literals)))

    def matches(self, text: str, narrow: bytes) -> Iterator[tuple[str, str, re.Match[str]]]:
        """Each rule's kind and literal, with a match. `narrow` has one byte for each character."""
        ends: dict[int, int] = {}
        # Giving up the interpreter's lock for that search would cost a short text far more than it saves.
        if len(narrow) < _BRIEF_BYTES and not self._any.search(narrow):
            return
        for rule, at, _ in self._literals.find_matches_as_indexes(narrow, overlapping=True):
            kind, literal, rest = self._table[rule]
            if at >= ends.get(rule, 0) and (found := _compiled(literal, rest).match(text, at)):
                ends[rule] = found.end()
                yield kind, literal, found


@cache
def _compiled(literal: str, rest: str) -> re.Pattern[str]:
    return re.compile(re.escape(literal) + rest)


_TOKEN_RULES, _LABELLED_RULES = _Rules(_TOKENS), _Rules(_LABELLED)


def redact(text: str) -> str:
    return redact_at(text, ())[0] if len(text) >= _SHORTEST else text


def redact_at(text: str, offsets: Sequence[int]) -> tuple[str, list[int]]:
    """The redacted text, and where the offsets now lie. One inside a secret moves to its end."""
    parts: list[str] = []
    starts, moves = [0], [(0, 0)]  # from each start on: the least new offset, and the shift
    done = length = 0
    narrow = text.encode("ascii", "replace")
    secrets = [*_tokens(text, narrow), *_labelled(text, narrow)]
    for start, end, kind in sorted(secrets, key=_earliest_longest):
        if start >= done:
            parts += (text[done:start], f"[redacted:{kind}]")
            length += start - done + len(parts[-1])
            starts.append(start + 1)
            moves.append((0, 0))
        done = max(done, end)
        moves[-1] = (length, length - done)
    if not parts:
        return text, list(offsets)
    moved = ((moves[bisect_right(starts, at) - 1], at) for at in offsets)
    return "".join(parts) + text[done:], [max(least, at + shift) for (least, shift), at in moved]


def _earliest_longest(secret: _Secret) -> tuple[int, int]:
    return secret.start, -secret.end


def _tokens(text: str, narrow: bytes) -> Iterator[_Secret]:
    for kind, literal, found in _TOKEN_RULES.matches(text, narrow):
        if "s" in found.re.groupindex:
            yield _Secret(*found.span("s"), kind)
        elif len(literal) > 3 or _starts_a_word(text, found.start()):
            yield _Secret(*found.span(), kind)


def _starts_a_word(text: str, at: int) -> bool:
    """Tells `sk-…` from `task-…`. An escape such as `\\n` or `%20` ends a word too."""
    before = text[max(0, at - 3) : at].rjust(3)
    glued = before[2].isascii() and before[2].isalnum()
    return not glued or before[1] == "\\" or before[0] == "%"


def _labelled(text: str, narrow: bytes) -> Iterator[_Secret]:
    if len(lower := text.lower()) != len(text):
        lower = text.translate(_ASCII_LOWER)
    for kind, literal, found in _LABELLED_RULES.matches(lower, narrow.lower()):
        at, group = found.start(), found.lastgroup or "s"
        if literal == "key" and not _SECRET_KEY.search(lower, max(0, at - 12), at):
            continue
        if _looks_random(found[group], kind, is_code=group == "s"):
            yield _Secret(*found.span(group), kind)


def _looks_random(value: str, kind: str, *, is_code: bool) -> bool:
    """Tells a secret from code such as `token = self.oauth2_client.token`."""
    if is_code and _IDENTIFIER.fullmatch(value) and (kind != "password" or "." in value):
        return False
    digits = sum(map(str.isdigit, value))
    if kind == "password":
        return digits > 0
    is_mixed = len(_LETTERS_THEN_DIGITS.findall(value)) >= 2 or digits >= 4
    return len(value) >= 16 and is_mixed and "://" not in value
