"""The first version of the rules, which decides keys and so must never change.

Locators, accounts, collections, revisions and recorded requests were stored as these rules leave them. Text is
redacted by today's rules.
"""

import re
from collections.abc import Iterator
from functools import cache

from memcastle.model.redaction.literals import Literals
from memcastle.model.redaction.spans import Secret

_MIN_TEXT_CHARS = 10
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
    *(("github-token", f"gh{letter}", f"_{_ALNUM}{{20,}}+") for letter in "pousr"),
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


class _Rules:
    """A table of rules, and their literals."""

    def __init__(self, table: list[tuple[str, str, str]]) -> None:
        self._table = table
        self._literals = Literals([literal for _, literal, _ in table])

    def matches(self, text: str) -> Iterator[tuple[str, str, re.Match[str]]]:
        """Yield each match in the text, after the kind and the literal of its rule."""
        last_end: dict[int, int] = {}  # By rule. No rule is tried again inside its own match.
        for rule, start, _ in self._literals.find(text):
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


def find(text: str) -> list[Secret]:
    """Return the secrets in a text. Of those that have the same place, only the first rule's is returned."""
    if len(text) < _MIN_TEXT_CHARS:
        return []
    by_place: dict[tuple[int, int], Secret] = {}
    for secret in (*_tokens(text), *_labelled(text)):
        by_place.setdefault((secret.start, secret.end), secret)
    return list(by_place.values())


def _tokens(text: str) -> Iterator[Secret]:
    """Yield the secrets that are known by their own form."""
    for kind, literal, match in _TOKEN_RULES.matches(text):
        if "s" in match.re.groupindex:
            yield Secret(*match.span("s"), kind)
        elif len(literal) > _SHORT_PREFIX_CHARS or _starts_a_word(text, match.start()):
            yield Secret(*match.span(), kind)


def _starts_a_word(text: str, at: int) -> bool:
    """Return whether a word starts at this offset, which tells `sk-…` from `task-…`.

    An escape such as `\\n` or `%20` ends a word too.
    """
    before = text[max(0, at - 3) : at].rjust(3)
    follows_alphanumeric = before[-1].isascii() and before[-1].isalnum()
    follows_escape = before[-2] == "\\" or before[-3] == "%"
    return not follows_alphanumeric or follows_escape


def _labelled(text: str) -> Iterator[Secret]:
    """Yield the secrets that are known by a label, such as `password = …`."""
    lower = text.lower()
    if len(lower) != len(text):  # A letter such as `İ` has become two, which would shift every offset after it.
        lower = text.translate(_ASCII_LOWER)
    for kind, literal, match in _LABELLED_RULES.matches(lower):
        start = match.start()
        if literal == "key" and not _SECRET_KEY.search(lower, max(0, start - _KEY_QUALIFIER_CHARS), start):
            continue
        group = match.lastgroup or "s"
        if _looks_random(match[group], kind, may_be_code=group == "s"):
            yield Secret(*match.span(group), kind)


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
