"""Secrets that only their place in a file marks: Kubernetes' Secrets, `.pgpass`, netrc, and hashed passwords."""

import re
from collections.abc import Iterator

from memcastle.model import deferred
from memcastle.model.redaction.engine import Rule
from memcastle.model.redaction.judging import Position, is_password, is_token
from memcastle.model.redaction.label_names import Label, classify
from memcastle.model.redaction.spans import GUESSED_KIND, Secret
from memcastle.model.redaction.values import read_value, value_of_group

_MIN_TOKEN_CHARS = 8
_MANIFEST_CHARS = 8_000  # How far from its `kind` the data of a Secret is looked for.

_END_OF_MANIFEST = deferred.pattern(r"""\n---|\bkind"?: """)
_DATA = deferred.pattern(
    r"""(?m)^(?P<indent>[ ]{0,20})"?data"?:[ ]?\{?\r?\n(?P<entries>(?:(?P=indent)[ ].*+\n?)++)|"data":\{"""
)
_ENTRY = deferred.pattern(r"""[\w.-]"?: ?["']?(?P<encoded>[A-Za-z0-9+/]{6,}+={0,2})(?![\w:.-])""")


def _read_kubernetes_secret(match: re.Match[str]) -> Iterator[Secret]:
    """Read every value under `data`, whatever its name. `kubectl` prints that before `kind`, and people after it."""
    text = match.string
    start = max(0, match.start() - _MANIFEST_CHARS)
    start = max(start, text.rfind("\n---", start, match.start()), text.rfind("kind", start, match.start()))
    following = _END_OF_MANIFEST.search(text, match.end(), match.end() + _MANIFEST_CHARS)
    end = following.start() if following else match.end() + _MANIFEST_CHARS
    data = _DATA.search(text, start, end)
    if not data:
        return
    if data["entries"]:
        entries = data.span("entries")
    else:
        closing = text.find("}", data.end(), end)
        entries = (data.end(), end if closing < 0 else closing)
    for entry in _ENTRY.finditer(text, *entries):
        yield Secret(*entry.span("encoded"), GUESSED_KIND)


def _read_pgpass(match: re.Match[str]) -> Iterator[Secret]:
    value = value_of_group(match, "password")
    if is_password(value, Position.DATA) and not re.fullmatch("[0-9a-f:]+", match[0]):
        yield value.as_secret("password")


def _read_netrc(match: re.Match[str]) -> Iterator[Secret]:
    value = read_value(match.string, match.end())
    if value and is_password(value, Position.DATA):
        yield value.as_secret("password")


def _read_value_before_name(match: re.Match[str]) -> Iterator[Secret]:
    """Read a variable of a container whose `value` is written before its `name`."""
    label = classify(match["name"])
    value = read_value(match.string, match.start("value"))
    if value is None or label is None:
        return
    if label is Label.PASSWORD and is_password(value, Position.DATA):
        yield value.as_secret("password")
    elif is_token(value, _MIN_TOKEN_CHARS):
        yield value.as_secret(GUESSED_KIND)


def _read_hash(match: re.Match[str]) -> Iterator[Secret]:
    yield Secret(*match.span(), "password-hash")


RULES = [
    Rule(["- value: "], r"- value: (?P<value>.{4,300}+)\s{1,40}+name: \W?(?P<name>\w{1,80})", _read_value_before_name),
    Rule(
        ["kind: secret", 'kind": "secret', 'kind":"secret', "kind\\"], r'kind"?: ?"?Secret\b', _read_kubernetes_secret
    ),
    Rule(
        [":5432:", ":5433:", ":6432:", ":*:"],
        r""":(?:\d{4}|\*):[\w*-]{1,63}:[A-Za-z_][\w.@-]{0,62}:(?P<password>[^\s"'\\…]++)""",
        _read_pgpass,
    ),
    Rule(
        ["machine "],
        r"machine [\w-]{1,63}\.[\w.-]{1,200}+\s{1,20}+(?:login \S{1,100}+\s{1,20}+)?password +",
        _read_netrc,
    ),
    Rule(
        ["$2a$", "$2b$", "$2y$", "$apr1$", "$5$", "$6$", "$y$", "$argon2"],
        r"\$\w{1,8}\$(?:[\w=,./+]{1,40}+\$){1,3}[\w./+]{16,}+",
        _read_hash,
    ),
]
