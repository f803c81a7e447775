"""Private keys, however their lines were numbered, quoted, escaped or cut off.

A key's body is a chain of lines of base64. Between two of them may stand anything short, such as a line number, a
diff's `-` or a log's timestamp. Prose has no such lines, so it stays, even between a BEGIN line and an END line.
"""

import base64
import re
from collections.abc import Iterator

from memcastle.model import deferred
from memcastle.model.redaction.engine import WORD_START, Rule
from memcastle.model.redaction.judging import looks_random
from memcastle.model.redaction.spans import MARKER_START, Secret
from memcastle.model.redaction.values import CUT
from memcastle.model.redaction.words import is_words

_KIND = "private-key"
_HEADERS_CHARS = 300  # Before the body: `Proc-Type`, `DEK-Info`, `Version`, `Comment`.
_GAP_CHARS = 120  # Between two lines of the body.
_KEY_CHARS = 20_000  # How far before an END line its body is looked for.
_LOOK_BACK_CHARS = 40
_DECODED_CHARS = 64
_JUDGED_CHARS = 200

_BASE64 = r"(?:[A-Za-z0-9+/=]|\\{1,3}/|\\{1,2}u00(?:2[BbFf]|3[Dd]))"
# All that a line break may have become, with the line number, the quotes or the comment sign around it.
_BREAK = r"""(?:\\{1,4}[nrt]|[\s"'`,>#*|:;.→\\-]|\+(?=[\s"'])|<br ?/?>|&\#\w{2,3};|\d{1,6}+(?=[\s:→|\\-]))"""
_LINE_START = r"(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nrt]))"
_FULL_LINE = deferred.pattern(rf"{_LINE_START}{_BASE64}{{40}}")
_REST_OF_LINE = deferred.pattern(rf"{_BASE64}*+")
_SHORT_LINE = deferred.pattern(rf"""{_BREAK}{{0,60}}+(?P<line>{_BASE64}++)(?=[\r\n"'`\\<]| ?-----|{CUT})""")
_END_LINE = deferred.pattern(r"-{4,5} ?END [A-Z0-9 ]{0,60}(?:-{1,5})?")
_BEGIN_OR_END = deferred.pattern(r"(-{4,5} ?)(BEGIN|END) [A-Z0-9 ]{0,40}$")


def _read_armoured(match: re.Match[str]) -> Iterator[Secret]:
    """Read the key after a BEGIN line or, if that has been cut off, the one before an END line."""
    text = match.string
    armour = _BEGIN_OR_END.search(text, max(0, match.start() - _LOOK_BACK_CHARS), match.start())
    if not armour:
        return
    if armour[2] == "BEGIN":
        end = _end_of_key(text, match.end(), _HEADERS_CHARS)
        if end > match.end():
            yield Secret(armour.start(), end, _KIND)
    else:
        start = _start_of_body(text, armour.start())
        if start < armour.start():
            yield Secret(start, match.end(), _KIND)


def _end_of_key(text: str, start: int, first_gap: int) -> int:
    """Return the end of the body that follows `start`, with its END line if it has one; or `start` if none follows."""
    end = start
    while True:
        line_end = _end_of_full_line(text, end, first_gap if end == start else _GAP_CHARS)
        line_end = line_end or _end_of_short_line(text, end, is_first=end == start)
        if line_end is None:
            break
        end = line_end
    if end == start:
        return start
    end_line = _END_LINE.search(text, end, end + 2 * _GAP_CHARS)
    if end_line and "BEGIN" not in text[end : end_line.start()]:
        return end_line.end()
    return end


def _end_of_full_line(text: str, start: int, gap: int) -> int | None:
    """Return the end of the next line of a body, if one starts within `gap` characters and before any END line."""
    for head in _FULL_LINE.finditer(text, start, start + gap + _DECODED_CHARS):
        between = text[start : head.start()]
        if "----" in between or MARKER_START in between:
            return None
        if _is_key_material(head[0]):
            rest = _REST_OF_LINE.match(text, head.end())
            assert rest
            return rest.end()
    return None


def _end_of_short_line(text: str, start: int, *, is_first: bool) -> int | None:
    """Return the end of a shorter line that follows at once: the body's last, or one that was cut off."""
    if "----" in text[start : start + 8]:
        return None
    short = _SHORT_LINE.match(text, start)
    if not short or "----" in short[0]:
        return None
    line = short["line"][:_JUDGED_CHARS]
    if looks_random(line) or (not is_first and line.endswith("=")):
        return short.end()
    return None


def _start_of_body(text: str, end: int) -> int:
    """Return the start of the chain of lines that ends near `end`, or `end` if there is none."""
    window_start = max(0, end - _KEY_CHARS)
    window_start = max(window_start, text.rfind("----", window_start, end))
    start = end
    lines = re.compile(rf"{_LINE_START}{_BASE64}{{40,}}+").finditer(text, window_start, end)
    for line in reversed(list(lines)):
        if start - line.end() > _GAP_CHARS or not _is_key_material(line[0][:_JUDGED_CHARS]):
            break
        start = line.start()
    return start


def _is_key_material(line: str) -> bool:
    """Tell a line of a key from a path or a commit's hash, which have the same alphabet."""
    return line != line.lower() and not is_words(line)


def _read_body(match: re.Match[str]) -> Iterator[Secret]:
    """Read a body that has no BEGIN line, and is known by its first bytes."""
    yield Secret(match.start(), _end_of_key(match.string, match.end(), _GAP_CHARS), _KIND)


def _read_after(match: re.Match[str]) -> Iterator[Secret]:
    """Read the body that follows a match, and keep the match."""
    end = _end_of_key(match.string, match.end(), 0)
    if end > match.end():
        yield Secret(match.end(), end, _KIND)


def _read_remains(match: re.Match[str]) -> Iterator[Secret]:
    """Read the lines that earlier rules left of a key, after its marker. Only the END line proves what they are."""
    text = match.string
    end = _end_of_key(text, match.end(), _GAP_CHARS)
    if "PRIVATE KEY" in text[max(match.end(), end - _LOOK_BACK_CHARS) : end]:
        yield Secret(match.start(), end, _KIND)


def _read_encoded(match: re.Match[str]) -> Iterator[Secret]:
    """Read a whole PEM file in base64, as kubeconfig has it, unless it is a certificate."""
    head = match[0][:_DECODED_CHARS]
    decoded = base64.b64decode(head[: len(head) // 4 * 4])
    if b"PRIV" in decoded:
        yield Secret(*match.span(), _KIND)


def _read_json_web_key(match: re.Match[str]) -> Iterator[Secret]:
    text = match.string
    if '"kty"' in text[max(0, match.start() - _KEY_CHARS // 5) : match.end() + _KEY_CHARS // 5]:
        yield Secret(*match.span("number"), _KIND)


# How the bodies of OpenSSH, PKCS #1, PKCS #8 (RSA, Ed25519, P-256) and SEC 1 keys begin.
_FIRST_BYTES = (
    "b3BlbnNzaC1rZXktdjE|MII[A-Za-z0-9+/]{3}IBAAK[BC]|MII[A-Za-z0-9+/]{3}IBADANBgkq|"
    "MC4CAQAwBQYDK2V|MIGHAgEAMBMG|MHcCAQEEI"
)
_PRIVATE_NUMBERS = ("d", "p", "q", "dp", "dq", "qi", "k")

RULES = [
    Rule(["private key"], r"PRIVATE KEY(?: BLOCK)? ?-{4,5}", _read_armoured),
    Rule(
        ["b3BlbnNz", "MII", "MC4CAQAw", "MIGHAgEA", "MHcCAQEE"],
        f"{WORD_START}(?:{_FIRST_BYTES}){_BASE64}{{8,}}+",
        _read_body,
    ),
    Rule(["private-lines:"], r"Private-Lines: \d{1,3}\r?\n", _read_after),  # PuTTY.
    Rule(["[redacted:private-key]"], r"\[redacted:private-key\]", _read_remains),
    Rule(["LS0tLS1CRUdJTi"], r"LS0tLS1CRUdJTi[A-Za-z0-9+/]++=*+", _read_encoded),
    Rule(
        [f'"{name}{quote}' for name in _PRIVATE_NUMBERS for quote in ('":', "\\")],
        r'"[a-z]{1,2}": ?"(?P<number>[A-Za-z0-9_-]{20,}+)',
        _read_json_web_key,
    ),
]
