"""Secrets that are known by the label before them, in any language or format: `DB_PASS=…`, `<token>…`, `--password …`.

A rule finds a word such as `key` and what joins it to a value. `label_names` says what the whole label means.
"""

import re
from collections.abc import Iterator

from memcastle.model import deferred
from memcastle.model.redaction.engine import Rule
from memcastle.model.redaction.judging import Position, is_password, is_token
from memcastle.model.redaction.label_names import Label, classify
from memcastle.model.redaction.spans import GUESSED_KIND, MARKER_START, Secret
from memcastle.model.redaction.values import Value, read_value, value_of_group
from memcastle.model.redaction.words import has_vocabulary

_LOOK_BACK_CHARS = 80
_MIN_TOKEN_CHARS = 8
_MIN_KEY_CHARS = 16
_MIN_CUT_KEY_CHARS = 10
_MIN_PLAIN_KEY_CHARS = 20

# The rest of a label after its telling word: `SECRET_KEY_BASE`, `passwordConfirmation`.
_REST_OF_LABEL = (
    r"(?P<rest>[0-9]{0,2}+(?:[_-]{1,2}[A-Za-z0-9]{1,16}+|[A-Z][a-z0-9]{1,16}+){0,3}+)(?![A-Za-z.);]|, (?!value))"
)

# What joins a label to its value. The name of the group says which way it is.
_JOINT = r"""(?x:
    (?P<pair>  # Kubernetes, task definitions, .NET and CloudFormation: `name: DB_PASSWORD`, then `value: …`.
        ["']?,?\s{0,40}+(?:[-+>]\s{1,40}+|\d{1,6}[\s:→|]{1,40}+)?["']?(?:Parameter|--)?(?i:value|default)["']?
        (?:[ ]{0,20}+[:=][ ]{0,4}+|[ ])
        | </(?:key|name)>\s{0,40}+<(?:string|value)> )
    | (?P<element> "?(?:[ ][\w:]{1,30}="[^"<>\n]{0,200}"){0,3}+>\s{0,40}+(?:<!\[CDATA\[)? )
    | (?P<next_line> ["'*]{0,2}+(?::|[ ]=)\*{0,2}+[ ]?(?:[|>][-+]?|\(|\\)?\r?\n\s{0,40}+(?:```\w{0,10}\n)? )
    | (?P<default> :[-=](?=[^\s{}]{1,200}\}) )
    | (?P<assignment>
        ["'`*_\]]{0,3}+ (?:[ ]\d(?=:))? (?::[ ]?[A-Za-z&][\w.\[\]&|]{1,24}+(?:[ ]\|[ ]None)?[ ](?==)|[ ]string[ ](?==))?
        [ \t]{0,40}+ (?:=>|[:?]=|[!=]==?(?=[ ]?["'])|=(?!=)|:(?!:)|：|<-|->(?=[ ])) (?:[*_]{1,2}(?=[ ]))? [ \t]{0,40}+ )
    | (?P<argument> ["'],[ ]{0,4}+(?:default=)?(?=[bu]?["']) | \((?=["']) | ["']?[\])]?[ ](?:\|\||\?\?|or)[ ](?=["']) )
    | (?P<cell> [`*]{0,2}+[ ]{0,40}+\|[ ]{1,40}+ )
    | (?P<sentence>
        [`*]{0,2}+(?:[ ](?:for|of|on|to)(?:[ ][\w@.-]{1,40}+){1,4}?)?
        (?:(?:[ ](?:is|was|to|now|still|set|reset|changed|be|will|should|has|been)){1,4}:?|:|[ ]-)[ ] )
    | (?P<space> [`*]{0,2}+[ \t]{1,40}+(?:\\\r?\n[ \t]{0,40}+)? )
)"""
# Words such as `key` are everywhere in code. This passes over most that label nothing, before any Python runs.
_MAY_BE_RANDOM = r"""(?=[^\s(]{6})(?=\S{1,24}?[0-9A-Z]|["']?[a-z-]{12})"""
_MAY_BE_A_PASSWORD = r"""(?(space)(?=\S{0,24}?[^\sa-z.,]))"""

_NAME_BACKWARDS = deferred.pattern(r"[A-Za-z0-9_.-]*+")
_WORD_BEFORE = deferred.pattern(r"([A-Za-z]+) $")
_ELEMENT_TEXT = deferred.pattern(r"(?P<text>[^<\s\]][^<\r\n]{0,2000}?)\s{0,40}(?:\]\]>|</)")
_EMPHASIS = deferred.pattern(r"\*\*(?P<text>[^\s*]{1,200})\*\*")
_IS_A_LABEL_ITSELF = deferred.pattern(r"""["']?(?::| ?=)""")
_END_OF_LINE = deferred.pattern(r"[ \t]*+(?:[\r\n#]|\Z)")
_SQL = deferred.pattern(r"(?i)\b(?:create|alter) (?:user|role) [^\n;]*$")
_FEW_WORDS = deferred.pattern(r"(?: [a-z]{3,12}){2,7}(?=[\r\n]|\Z)")
_MORE_ARGUMENTS = deferred.pattern(r"[,)]")
# What stands before a label whose value follows after a mere space: a Dockerfile, netrc, a tool's settings or SQL.
_TAKES_DATA = deferred.pattern(r"""(?x)
    (?: \b(?:ENV|ARG|setenv|setx|SetEnv|set|SET)(?:[ ]-{1,2}\w+)*
      | (?m:^)[ \t]*(?:machine[ ]\S+|default|(?:default[ ])?login[ ]\S+) | \bmachine[ ]\S+\s+login[ ]\S+
    )\s+(?://\S*:)?$
""")


def _read(match: re.Match[str]) -> Iterator[Secret]:
    text = match.string
    before = text[max(0, match.start() - _LOOK_BACK_CHARS) : match.start()]
    head = _NAME_BACKWARDS.match(before[::-1])
    assert head
    name = text[match.start() - head.end() : match.end("rest")]
    before = before[: len(before) - head.end()]
    if before.endswith(MARKER_START):
        return
    if before.endswith("\\"):  # The name's first letter is that of an escape, such as `\n`.
        name = name[1:]
    label = classify(name, _word_before(before) if name.isalpha() else "")
    if label is None:
        return
    value = _read_labelled_value(match, before)
    if value is None:
        return
    if match["argument"] and not _is_paired_argument(match["argument"], name, before, value):
        return
    if label is Label.MAYBE_PASSWORD and (match["sentence"] or "").endswith(" to "):  # As in "what to pass to `run`".
        return
    if name.lower() == "passphrase" and match["assignment"] and not value.is_quoted:
        value = _with_following_words(value)
    position = _position(match, name, before, value)
    if _is_secret(label, value, position, name):
        yield value.as_secret("password" if label in (Label.PASSWORD, Label.MAYBE_PASSWORD) else GUESSED_KIND)


def _word_before(before: str) -> str:
    """Return the word that stands before a label and may be part of it, as in `API key`."""
    word = _WORD_BEFORE.search(before[-16:])
    return word[1] if word else ""


def _read_labelled_value(match: re.Match[str], before: str) -> Value | None:
    text = match.string
    if match["element"] is not None and not re.search(r'<(?:\w+:|\w+ (?:name|key)=")?$', before):
        return None
    if match["element"] or (match["pair"] or "").endswith(">"):
        content = _ELEMENT_TEXT.match(text, match.end())
        if content:
            return value_of_group(content, "text")
        # Without an end tag, `<password>` is a placeholder, unless the tag has been cut off.
        head = read_value(text, match.end())
        return head if head and head.is_cut and head.text[0].isalnum() else None
    emphasised = _EMPHASIS.match(text, match.end())
    if emphasised:
        return value_of_group(emphasised, "text")
    value = read_value(text, match.end())
    if value and match["next_line"] and (value.text.endswith(":") or value.is_followed_by(_IS_A_LABEL_ITSELF)):
        return None
    return value


def _with_following_words(value: Value) -> Value:
    """Return a value with the rest of its line, if that is a few plain words."""
    words = _FEW_WORDS.match(value.source, value.end)
    return value._replace(end=words.end()) if words else value


def _is_paired_argument(joint: str, name: str, before: str, value: Value) -> bool:
    """Tell `getenv("TOKEN", "…")` and `setPassword("…")` from a list of names and from `split_password("…")`."""
    if joint == "(":
        is_setter = re.search(r"(?i)(?:^|\.)(?:set|with)|\.(?:password|secret|token|api_?key)$", name)
        return bool(is_setter) and (value.is_cut or value.source.startswith(")", value.end + 1))
    return "," not in joint or name.startswith("-") or before[-2:-1] == "("


def _position(match: re.Match[str], name: str, before: str, value: Value) -> Position:
    """Return what else could stand in the value's place."""
    if match["pair"] or match["element"] or match["default"]:
        return Position.DATA
    is_flag = name.startswith("-")
    if match["assignment"]:
        is_tight = match["assignment"] == "="
        is_setting = is_flag or name[0].isupper() or before.endswith((";", "?", "&", "="))
        if is_tight and is_setting and not value.is_followed_by(_MORE_ARGUMENTS):
            return Position.DATA
        if name.isupper() and "_" in name and match["assignment"].startswith(":") and not value.text.isupper():
            return Position.CODE if has_vocabulary(value.text) and not value.text.islower() else Position.DATA
        return Position.CODE
    if match["argument"]:
        if is_flag:
            return Position.DATA
        is_another_name = "," in match["argument"] and not name.isupper()
        return Position.PROSE if is_another_name else Position.CODE
    if match["space"]:
        is_sql = match.string[value.start - 1] == "'" and (name.isupper() or _SQL.search(before))
        if is_flag or is_sql or _TAKES_DATA.search(before):
            return Position.DATA
        starts_its_line = not before.rpartition("\n")[2].strip()
        if starts_its_line and name.islower() and value.is_followed_by(_END_OF_LINE):
            return Position.CODE
    if match["sentence"] and re.search(r"\b(?:is|was|to):? $", match["sentence"]) and _stands_out(value):
        return Position.CODE
    return Position.PROSE


def _stands_out(value: Value) -> bool:
    """Return whether a value is set apart from the sentence that it is in, by quotes or by capitals."""
    if value.is_quoted:
        return not has_vocabulary(value.text) or " " in value.text
    return re.search("[a-z][A-Z]", value.text) is not None


def _is_secret(label: Label, value: Value, position: Position, name: str) -> bool:
    is_variable = position is Position.DATA and name.isupper()
    is_setting = (is_variable or value.is_quoted) and position is not Position.PROSE
    if label in (Label.CHOSEN_SECRET, Label.TOKEN) and is_setting and _is_run_of_words(value.text):
        return True
    match label:
        case Label.PASSWORD:
            return is_password(value, position)
        case Label.MAYBE_PASSWORD:
            if name == "PASS" and not is_variable:  # A test's outcome, before its name.
                return is_token(value, _MIN_TOKEN_CHARS)
            if is_variable:
                return is_password(value, position)
            if position is Position.PROSE:
                return is_token(value, _MIN_TOKEN_CHARS) and value.text.isalnum()
            return is_password(value, Position.PROSE)
        case Label.CHOSEN_SECRET if is_variable or (value.is_quoted and name.isupper() and "-" not in name):
            return is_password(value, position)
        case Label.CHOSEN_SECRET if position is not Position.PROSE:
            is_name = re.search(r"[_-]|\s", value.text) is not None  # As in `secret: tls-cert-2`.
            return is_token(value, _MIN_TOKEN_CHARS) or (not is_name and is_password(value, Position.PROSE))
        case Label.TOKEN if position is not Position.PROSE:
            return is_token(value, _MIN_TOKEN_CHARS) or (is_variable and is_password(value, Position.PROSE))
        case Label.PLAIN_KEY:
            return position is not Position.PROSE and _is_key(value, _MIN_PLAIN_KEY_CHARS) and not _is_id(value.text)
    return _is_key(value, _MIN_KEY_CHARS)


def _is_run_of_words(text: str) -> bool:
    """Return whether a text is like `CorrectHorseBatteryStaple`."""
    return re.fullmatch(r"(?:[A-Z][a-z]{2,}){3,}\d*", text) is not None and not has_vocabulary(text)


def _is_key(value: Value, min_chars: int) -> bool:
    """Judge a value whose label says little, so that it must be long and have the alphabet of a generated key."""
    if not re.fullmatch(r"[\w+/=.~%:-]+", value.text) or value.text.isdigit():
        return False
    return is_token(value, _MIN_CUT_KEY_CHARS if value.is_cut else min_chars)


def _is_id(text: str) -> bool:
    """Return whether a text could be a hash, a UUID or a compound id, which is what most plain keys are."""
    return re.fullmatch(r"[0-9A-Fa-f-]+|[^A-Z]*[:/._-][^A-Z]*|\S*:\S*", text) is not None


def _rule(literals: list[str], word: str, value_check: str = "") -> Rule:
    return Rule(literals, f"(?i:{word}){_REST_OF_LABEL}{_JOINT}{value_check}", _read)


# A bare `pass` would be met at every such statement in Python.
_PASS_LITERALS = [f"pass{following}" for following in "=: \"'`*>_\\12"]

RULES = [
    _rule(["passw", "passp", "passc", "secret"], "passw(?:or[dt]|d)?s?|passphrase|passcode|secrets?"),
    _rule(["_pass", "-pass", "repass", "ypass"], "(?:re|[y_-])pass"),  # `DB_PASS`, `--pass`, `-storepass`, `-keypass`.
    _rule([*_PASS_LITERALS, "pwd", "_pw", "-pw", ".pw", "psk"], "pass|pwd|[_.-]pw|psk", _MAY_BE_A_PASSWORD),
    _rule(
        ["key", "token", "auth", "cred", "_pat=", "_pat:", "salt", "dockerconfigjson"],
        "keys?|tokens?|auth|cred(?:ential)?s?|_pat|salt|dockerconfigjson",
        _MAY_BE_RANDOM,
    ),
]
