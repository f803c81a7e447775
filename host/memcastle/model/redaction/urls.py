"""Secrets in URLs: a password or a token before the host, a webhook's path, and a signature in the query."""

import re
from collections.abc import Iterator
from functools import partial

from memcastle.model import deferred
from memcastle.model.redaction.engine import Rule
from memcastle.model.redaction.judging import is_stand_in, looks_random
from memcastle.model.redaction.spans import MARKER_START, Secret
from memcastle.model.redaction.values import Value
from memcastle.model.redaction.words import is_only_vocabulary

_MIN_PASSWORD_CHARS = 3
_MIN_TOKEN_CHARS = 20
_MIN_HEAD_CHARS = 8  # Of a token that has been cut off.

# The user may be an e-mail address. What follows the colon is a password and a host, or else a port and a path.
_USER_AND_REST = r"""://(?P<user>[^\s/:?#"'<>\[\]\\…]{0,100}+)(?::(?=(?P<rest>(?:(?!://)[^\s"`\\…]){1,300}+)))?"""
_PORT = deferred.pattern(r"(?:\d{1,5}|\$?\{[^{}]*\}|\$\w+|%[sd]|<\w+>|port|PORT)(?:[/?#,;)\]>'|]|$)")
_HOST = deferred.pattern(r"(?:[\w.${}%<>-]+|\[[0-9a-fA-F:.]+\])(?:[:/?#,;)\]>'(*|&]|$)|/|$")
_ELLIPSIS = deferred.pattern(r" ?\[?…")
_MARKER = deferred.pattern(r"\[redacted:[a-z0-9-]+\]")


def _read_user_info(match: re.Match[str]) -> Iterator[Secret]:
    text = match.string
    token, at_sign, _ = match["user"].partition("@")
    has_user = bool(at_sign) or "@" in (match["rest"] or "")
    is_token = len(token) >= _MIN_TOKEN_CHARS and re.fullmatch(r"[\w-]+", token) and looks_random(token)
    if is_token and (has_user or (not match["rest"] and _ELLIPSIS.match(text, match.end("user")))):
        yield Secret(match.start("user"), match.start("user") + len(token), "url-token")
    if not match["rest"] or "@sha256:" in match["rest"]:  # An image's tag and digest.
        return
    start = match.start("rest")
    rest = Value(text, start, match.end("rest"), is_quoted=True)
    length = len(match["rest"]) if _is_all_password(rest) else _password_length(match["rest"])
    if _is_url_password(Value(text, start, start + length, is_quoted=True)):
        yield Secret(start, start + length, "password")


def _is_all_password(rest: Value) -> bool:
    """Return whether a URL was cut off before its host, so that all that follows `user:` is the head of a password."""
    text = rest.text
    if not rest.is_cut or _PORT.match(text) or re.match(r"[\d:]+\b|\[", text):
        return False
    _, at_sign, host = text.rpartition("@")
    if at_sign:
        return host != host.lower() and not re.search("[.:/]", host)
    return rest.is_before_ellipsis or looks_random(text)


def _password_length(rest: str) -> int:
    """Return how much of what follows `user:` is a password, which may itself hold `/` and `@`."""
    if _PORT.match(rest) and not _is_password_like_a_port(rest):
        return 0
    length = 0
    for at_sign in re.finditer("@", rest):
        # Once a host has been followed by a path or a query, a later `@` is in those: `user:pw@host/users/@ann`.
        if length and re.match(r"(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+|[a-z-]+:\d+)[:/?,']", rest[length + 1 :]):
            break
        if _HOST.match(rest, at_sign.end()):
            length = at_sign.start()
    return length


def _is_password_like_a_port(rest: str) -> bool:
    """Tell `12/x7Kq2m@host` from `3000/users/ann@example.com` and `3000?email=bob@example.com`."""
    head, at_sign, _ = rest.partition("@")
    return bool(at_sign) and not re.search(r"[=?]|/$", head) and head != head.lower() and looks_random(head)


def _is_url_password(value: Value) -> bool:
    text = value.text
    if len(text) < _MIN_PASSWORD_CHARS or _MARKER.fullmatch(text):
        return False
    if text.startswith(MARKER_START):  # Earlier rules ended a password at its first `@`.
        return True
    return not is_stand_in(value) and not (is_only_vocabulary(text) and re.fullmatch(r"[\w/-]+", text))


def _read_path(kind: str, match: re.Match[str]) -> Iterator[Secret]:
    if looks_random(match["secret"]) and "XXXXXX" not in match["secret"].upper():
        yield Secret(*match.span("secret"), kind)


def _webhook(kind: str, literal: str, path: str) -> Rule:
    """Return the rule for a URL that is a secret from the end of `path` on."""
    pattern = rf"{literal.replace('.', '[.]')}{path}(?P<secret>[\w/@-]{{{_MIN_HEAD_CHARS},}}+)"
    return Rule([literal], pattern, partial(_read_path, kind))


def _read_bare_dsn(match: re.Match[str]) -> Iterator[Secret]:
    """Read the password of `user:password@tcp(host)/name`, as Go's driver for MySQL takes it."""
    text = match.string
    found = re.search(r"""\w:([^\s"'`]+)$""", text[max(0, match.start() - 100) : match.start()])
    if found:
        value = Value(text, match.start() - len(found[1]), match.start(), is_quoted=True)
        if _is_url_password(value):
            yield value.as_secret("password")


_SIGNATURES = ("sig", "signature", "code", "key", "jwt", "sas")

RULES = [
    # The escaped literals match nothing themselves, but have their line read again without its escapes.
    Rule(["://", ":\\/", ":\\\\/", ":\\\\\\/"], _USER_AND_REST, _read_user_info),
    Rule(["@tcp(", "@unix("], "@", _read_bare_dsn),
    _webhook("slack-webhook", "hooks.slack.com", "/[a-z]{5,12}/"),
    _webhook("webhook", "discord.com", r"/api(?:/v\d+)?/webhooks/"),
    _webhook("webhook", "discordapp.com", "/api/webhooks/"),
    _webhook("webhook", "webhook.office.com", "/webhookb2/"),
    _webhook("webhook", "outlook.office.com", "/webhook/"),
    _webhook("webhook", "hooks.zapier.com", "/hooks/catch/"),
    _webhook("webhook", "maker.ifttt.com", r"/trigger/[\w/-]{1,80}?/key/"),
    _webhook("webhook", "open.feishu.cn", "/open-apis/bot/v2/hook/"),
    Rule(["/hooks/"], r"/hooks/(?P<secret>[A-Za-z0-9]{24,}+(?:/\w{20,}+)?)", partial(_read_path, "webhook")),
    _webhook("webhook", "hc-ping.com", "/"),
    Rule(
        [f"{name}=" for name in _SIGNATURES],
        r"(?:(?<=[?&])|(?<=&amp;)|(?<=Amz-)|(?<=Goog-)|(?<=Access))[A-Za-z]{3,9}=(?P<secret>[\w%+/=.~-]{16,}+)",
        partial(_read_path, "url-token"),
    ),
]
