"""Replace secrets with `[redacted:<kind>]`.

Every pattern starts with a literal, and runs only on text that holds it. That is over ten times as
fast as one combined pattern. All repeats are bounded or possessive, so no text makes it slow.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

VERSION = 1
"""Raise it when the rules change, and every document will be processed again."""

_SHORTEST = 10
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


class _Rule(NamedTuple):
    kind: str
    literal: str
    pattern: re.Pattern[str]


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str


def _compile(table: list[tuple[str, str, str]]) -> list[_Rule]:
    return [_Rule(kind, lead, re.compile(re.escape(lead) + rest)) for kind, lead, rest in table]


_TOKEN_RULES = _compile(_TOKENS)
_UNDERSCORE_TAIL = re.compile(f"_{_ALNUM}{{16}}")
_OTHER_TOKEN_RULES = [
    rule for rule in _TOKEN_RULES if "_" not in rule.literal and rule.literal != "gh"
]
_LABELLED_RULES = _compile(_LABELLED)


def redact(text: str) -> str:
    return redact_at(text, ())[0] if len(text) >= _SHORTEST else text


def redact_at(text: str, offsets: Sequence[int]) -> tuple[str, list[int]]:
    """The redacted text, and where the offsets now lie. One inside a secret moves to its end."""
    parts: list[str] = []
    starts, moves = [0], [(0, 0)]  # from each start on: the least new offset, and the shift
    done = length = 0
    for start, end, kind in sorted([*_tokens(text), *_labelled(text)], key=_earliest_longest):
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


def _tokens(text: str) -> Iterator[_Secret]:
    # A third of the rules need this, which little text has: one pass then rules them all out.
    rules = _TOKEN_RULES if _UNDERSCORE_TAIL.search(text) else _OTHER_TOKEN_RULES
    for kind, literal, pattern in rules:
        if (first := text.find(literal)) < 0:
            continue
        for found in pattern.finditer(text, first):
            if "s" in pattern.groupindex:
                yield _Secret(*found.span("s"), kind)
            elif len(literal) > 3 or _starts_a_word(text, found.start()):
                yield _Secret(*found.span(), kind)


def _starts_a_word(text: str, at: int) -> bool:
    """Tells `sk-…` from `task-…`. An escape such as `\\n` or `%20` ends a word too."""
    before = text[max(0, at - 3) : at].rjust(3)
    glued = before[2].isascii() and before[2].isalnum()
    return not glued or before[1] == "\\" or before[0] == "%"


def _labelled(text: str) -> Iterator[_Secret]:
    lower = text.lower()
    if len(lower) != len(text):
        lower = text.translate(_ASCII_LOWER)
    for kind, literal, pattern in _LABELLED_RULES:
        if (first := lower.find(literal)) < 0:
            continue
        for found in pattern.finditer(lower, first):
            at = found.start()
            if literal == "key" and not _SECRET_KEY.search(lower, max(0, at - 12), at):
                continue
            group = found.lastgroup or "s"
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
