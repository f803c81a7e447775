"""Secrets in HTTP headers: `Authorization` of any scheme, and cookies. Headers such as `X-Api-Key` are labels."""

import base64
import binascii
import re
from collections.abc import Iterator

from memcastle.model import deferred
from memcastle.model.names import is_uuid
from memcastle.model.redaction.engine import WORD_START, Rule
from memcastle.model.redaction.judging import Position, is_password, is_token
from memcastle.model.redaction.spans import Secret
from memcastle.model.redaction.values import Value, read_value, value_of_group

_MIN_CREDENTIAL_CHARS = 8
_MIN_BEARER_CHARS = 12  # Without the header's name, `bearer` is also a word.
_MIN_COOKIE_CHARS = 16
_KINDS = {"bearer": "bearer-token", "basic": "basic-auth"}

# What joins a header's name to its value: on the wire, in JSON, in a call, and in a HAR file.
_JOINT = (
    r"""(?:["'],\s{0,40}"value")?["'`\]*]{0,3}+[ \t]{0,20}+(?:=>|[:=,]|(?<= )(?=["']))[ \t*]{0,20}+\[?[bf]?["'`]?"""
)
# A match takes in the value's first word, however long, so that the rule is not tried again inside it.
_VALUE = r"""(?P<value>[^\s"'\\]*+)"""
_AUTHORIZATION = rf"(?i:authorization){_JOINT}(?:(?P<scheme>[A-Za-z][\w-]{{1,30}}+) {{1,4}}+)?{_VALUE}"
_PARAMETER = deferred.pattern(
    r"""[ ,;]{0,4}+(?P<name>[\w.$-]{1,80}+)=(?:"(?P<quoted>[^"\s…]++)|(?P<bare>[^\s"'`,;\\…]++))"?"""
)
_SECRET_PARAMETER = deferred.pattern("(?i)sig|response|token|secret|key|mac|pass|credential")
_SESSION_COOKIE = deferred.pattern("(?i)sess|sid|auth|token|jwt|login|remember")
_HARMLESS_COOKIE = deferred.pattern("(?i)(?:path|domain|expires|max-age|samesite|_ga\\w*|_gid|_fbp)$")


def _read_authorization(match: re.Match[str]) -> Iterator[Secret]:
    text = match.string
    kind = _KINDS.get((match["scheme"] or "").lower(), "authorization")
    parameters = list(_parameters(text, match.start("value")))
    has_parameters = bool(parameters) and parameters[0][1].text.strip("=") != ""
    if has_parameters and kind == "authorization":
        for name, value in parameters:
            if _SECRET_PARAMETER.search(name) and is_token(value, _MIN_CREDENTIAL_CHARS):
                yield value.as_secret(kind)
        return
    credential = read_value(text, match.start("value"))
    if credential and _is_credential(credential, kind):
        yield credential.as_secret(kind)
    elif match["scheme"] and is_token(value_of_group(match, "scheme"), _MIN_BEARER_CHARS):
        yield Secret(*match.span("scheme"), kind)  # It has no scheme, and more words follow.


def _is_credential(value: Value, kind: str) -> bool:
    if kind == "basic-auth" and value.text.endswith("=") and len(value.text) <= _MIN_CREDENTIAL_CHARS:
        return _is_user_and_password(value.text)
    if kind == "basic-auth" and _is_user_and_password(value.text):
        return True
    if len(value.text) < _MIN_CREDENTIAL_CHARS and not value.is_cut:
        return False
    return is_token(value, _MIN_CREDENTIAL_CHARS) or is_password(value, Position.PROSE)


def _is_user_and_password(encoded: str) -> bool:
    try:
        decoded = base64.b64decode(encoded, validate=True)
    except (binascii.Error, ValueError):
        return False
    return re.fullmatch(rb"[ -~]*:[ -~]+", decoded) is not None


def _read_bearer(match: re.Match[str]) -> Iterator[Secret]:
    value = read_value(match.string, match.end())
    if value and is_token(value, _MIN_BEARER_CHARS):
        yield value.as_secret("bearer-token")


def _read_basic(match: re.Match[str]) -> Iterator[Secret]:
    if _is_user_and_password(match["encoded"]):
        yield Secret(*match.span("encoded"), "basic-auth")


def _read_cookies(match: re.Match[str]) -> Iterator[Secret]:
    """Read the cookies that may be a session's. Preferences such as `theme=dark` stay."""
    yield from cookies_at(match.string, match.start("value"))


def cookies_at(text: str, start: int) -> Iterator[Secret]:
    """Yield the secrets in the list of cookies that starts at this offset."""
    for name, value in _parameters(text, start):
        if _HARMLESS_COOKIE.match(name):
            continue
        is_session = _SESSION_COOKIE.search(name)
        if is_token(value, _MIN_CREDENTIAL_CHARS if is_session or value.is_cut else _MIN_COOKIE_CHARS):
            yield value.as_secret("cookie")


def _parameters(text: str, start: int, most: int = 50) -> Iterator[tuple[str, Value]]:
    """Yield the names and values of a list such as `a=1; b="2"`."""
    for _ in range(most):
        parameter = _PARAMETER.match(text, start)
        if not parameter:
            return
        yield parameter["name"], value_of_group(parameter, "quoted" if parameter["quoted"] else "bare")
        start = parameter.end()


def _read_session_cookie(match: re.Match[str]) -> Iterator[Secret]:
    value = value_of_group(match, "value")
    if is_token(value, _MIN_CREDENTIAL_CHARS) and not is_uuid(value.text):
        yield value.as_secret("cookie")


RULES = [
    Rule(["authorization"], _AUTHORIZATION, _read_authorization),
    Rule(["bearer "], r"""(?i:bearer) (?:["'] ?\+ ?)?""", _read_bearer),
    Rule(["basic "], r"Basic (?P<encoded>[A-Za-z0-9+/]{12,}+={0,2})", _read_basic),
    Rule(["cookie"], rf"""(?i:cookies?)(?:{_JOINT}| ["']?)(?=[\w.$-]{{1,80}}=){_VALUE}""", _read_cookies),
    Rule(
        ["jsessionid", "phpsessid", "connect.sid", "_session=", "sessionid"],
        rf"(?:{WORD_START}(?:JSESSIONID|jsessionid|PHPSESSID|connect\.sid)[=\t]|_session=|sessionid(?:=|\": \"))"
        r"(?P<value>[\w%.+/=:-]++)",
        _read_session_cookie,
    ),
]
