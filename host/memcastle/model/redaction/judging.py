"""Decide whether a value is a secret, or code, prose, a path or a placeholder that stands where one could."""

import re
from enum import Enum, auto

from memcastle.model import deferred
from memcastle.model.redaction.spans import MARKER_START
from memcastle.model.redaction.values import Value
from memcastle.model.redaction.words import has_vocabulary, is_only_vocabulary, is_words, parts_of

_MIN_PASSWORD_CHARS = 4
_MIN_EVIDENT_CHARS = 6  # Of a password that only its look tells from a word.
_MIN_PLAIN_WORD_CHARS = 6
_MIN_NAME_CHARS = 8  # Of a password that could as well be a variable.
_MIN_RANDOM_LETTERS = 12  # Without a digit, a shorter text that is not words is most often an abbreviation.
_MIN_RANDOM_DIGITS = 16
_MIN_DISTINCT_CHARS = 5
_MAX_ATTRIBUTE_CHARS = 32
_MIN_PASSPHRASE_CHARS = 8
_MIN_PASSPHRASE_WORDS = 3
_MAX_PASSPHRASE_WORDS = 8

_MARKER = deferred.pattern(r"\[redacted(?::[a-z0-9-]+)?\]")
_MASK = deferred.pattern(r"(?i)x{5}|\*{3}|•{3}|#{4}|\.\.\.|…|^(.)\1+$|^\W+$|^your[_ -]|[_-]here$")
_MADE_UP = deferred.pattern(
    r"(?i)(?:some|bad|test|your|fake|dummy|example|wrong)(?:pass(?:word|wd)?|pwd?|secret)|pass(?:word)?\d"
)
_REGEX_OR_LIST = deferred.pattern(r"\[\^|\\[wWdDsS][*+{\]]|\[[^\]]*(?:a-z|A-Z|0-9)|^\[\d+[,\]]|^\[\w+\]<")
_BRACKETED = deferred.pattern(r"<[\w .:/|-]+>?|\[[A-Za-z _.|-]+\]?|\([A-Za-z _-]+\)?|__\w+__|@\w+@")
# A variable or a hole in a template, in any language. Its end may be missing, since a space ends a bare value.
_REFERENCE = deferred.pattern(r"""(?x)
    ^[$\#]?\{\{.* | ^<%.* | ^\{%.* | ^\$\{[\w.]+(?:[-:?/%\#\[].*)?$ | ^\$\([a-z<][\w./-]*$ | ^\$\{?\d\}?$
    | \$\([\w./ <-]+\) | ^\$\([a-z]+\ .* | [$\#%]?\{[\w.:\[\]'"()!]*\} | \{\{[^{}]*\}\}
    | %\(\w+\)[sr] | (?<!\w)%[sdrvq]\b | %[A-Za-z_]{3,}%
""")
_VARIABLE = deferred.pattern(r"\$(?:env:)?([A-Za-z_][\w.:>-]*)")
_URL = deferred.pattern(r"[a-z][a-z0-9+.-]{1,20}://|arn:|(?:file|env|fd|vault|ref|op):[\w/]")
_PATH = deferred.pattern(r"(?:~|\.{1,2}|[A-Za-z]:|@)?[/\\]|[\w.-]+/[\w.-]+/")
_FILE_NAME = deferred.pattern(
    r"(?i)[\w./\\~@-]+\.(?:pem|key|crt|pub|p8|p12|pfx|jks|json|txt|ya?ml|env|gpg|asc|der|py|js|ts)"
)
_NAME = r"[A-Za-z_$][\w$]*+"
_CALL = deferred.pattern(rf"[*&!(\[{{]*+({_NAME}(?:(?:\??\.|->|::){_NAME})*+)!?[(\[<{{]")
_ATTRIBUTE = deferred.pattern(rf"[*&!@(]*+{_NAME}(?:(?:[?!]?\.|->|::){_NAME})++[!?:]?")
_NAME_OF_A_SECRET = deferred.pattern(
    r"^(?:self|this)\.|(?:Key|Auth|Token|Secret|Password|_key|_token|_secret|_password)$"
)
_IDENTIFIER = deferred.pattern(r"[*&!@:(\[]*+[A-Za-z_][\w/|-]*+[!?:)\]*]*+")
_SNAKE_CASE = deferred.pattern(r"(?:[a-z]{1,12}\d{0,4}[_.-]){2,}[a-z]{1,12}\d{0,4}")
_NUMBER = deferred.pattern(r"[-+]?(?:0x[0-9A-Fa-f]{1,8}|[\d_.,:/-]+[a-z%]{0,3})|v?\d+\.\d[\w.+-]*|[~^<>=]+\d[\w.-]*")
_WORDS_AND_NUMBER = deferred.pattern(r"[A-Za-z][A-Za-z_-]{2,}[0-9]+[!@#$%^&*?]*")
_TECHNICAL_NUMBER = deferred.pattern(
    r"(?i)(?:base|sha|md|utf|aes|rsa|ed|x|int|float|pbkdf|argon|pkcs|oauth|python|ipv|[_-]v|latin|iso|rfc|tls|http)-?\d+$"
    r"|(?:pass(?:word|wd)?|pwd|key|token|secret|arg|param|value)_?\d$"
)
_INFLECTED = deferred.pattern(r"[A-Za-z][a-z]+(?:ed|ing|ly|tion|ble|ies|ment|less|ity)")
_QUOTE = deferred.pattern(r"""["'`]|\\+["']""")
_MORE_PROSE = deferred.pattern(r"[,;]? +[A-Za-z(]")
_MORE_CODE = deferred.pattern(r"[,;)\]}]| *[=|&?+{(%]|:")


class Position(Enum):
    """What else could stand where a value without quotes stands."""

    DATA = auto()
    """Nothing else: `DB_PASSWORD=…`, `mysql -p…`."""
    CODE = auto()
    """A variable or a type: `password = …`, `password: …`."""
    PROSE = auto()
    """Any word: `the password is …`."""


def is_password(value: Value, position: Position) -> bool:
    """Return whether a value that is labelled as a password is one. People choose them, so words may be."""
    text = value.text
    if MARKER_START in text:
        return _is_partly_redacted(text)
    if len(text) < _MIN_PASSWORD_CHARS or is_stand_in(value):
        return False
    if " " in text:
        if value.source[value.start - 1] == "`" and re.match(r"[a-z]+ \S*[./$-]", text):  # A command's output.
            return False
        return position is not Position.PROSE and _is_passphrase(text)
    if _is_evident_password(text):
        return True
    if position is Position.PROSE or is_only_vocabulary(text):
        return False
    if value.is_quoted or position is Position.DATA:
        return _is_password_as_data(value, _MIN_PLAIN_WORD_CHARS if position is Position.DATA else _MIN_NAME_CHARS)
    return _is_password_among_code(value)


def is_token(value: Value, min_chars: int) -> bool:
    """Return whether a value that is labelled as a token or a key is one. Machines make them, so words are not."""
    text = value.text
    if MARKER_START in text or " " in text or len(text) < min_chars:
        return False
    return not is_stand_in(value) and looks_random(text)


def looks_random(text: str) -> bool:
    """Return whether a text is neither words nor a number, nor too plain to be a secret."""
    if text.isdigit():
        return len(text) >= _MIN_RANDOM_DIGITS
    if not text.isascii() or len(set(text)) < _MIN_DISTINCT_CHARS or _NUMBER.fullmatch(text):
        return False
    if _SNAKE_CASE.fullmatch(text) and has_vocabulary(text):
        return False
    has_digit = any(map(str.isdigit, text))
    has_mixed_case = not text[1:].islower() and not text.isupper()
    return (has_digit or has_mixed_case or len(text) >= _MIN_RANDOM_LETTERS) and not is_words(text)


def is_stand_in(value: Value) -> bool:
    """Return whether a value only stands for a secret: a placeholder, a variable, an expression or a path."""
    text = value.text
    if _is_placeholder(text) or _is_reference(text) or _is_address(text):
        return True
    return _is_expression(value) or _REGEX_OR_LIST.search(text) is not None


def _is_placeholder(text: str) -> bool:
    if _MASK.search(text) or _MADE_UP.fullmatch(text):
        return True
    return _BRACKETED.fullmatch(text) is not None and is_words(text)


def _is_reference(text: str) -> bool:
    """Return whether a text is variables, with nothing random between them."""
    if text[0] + text[-1] == "{}" and text[1:-1].isalnum() and looks_random(text[1:-1]):
        return False  # Braces quote a password in a connection string.
    rest = _REFERENCE.sub("", text)
    if rest.startswith("$"):
        rest = _VARIABLE.sub(_without_variable, rest)
    return rest != text and (len(rest) < _MIN_PASSWORD_CHARS or is_words(rest) or not parts_of(rest))


def _without_variable(variable: re.Match[str]) -> str:
    """Return nothing for `$DB_PASSWORD`, and the match itself for the likes of `$x7Kq2`."""
    name = variable[1]
    is_constant = name.isupper() and ("_" in name or name.isalpha())
    return "" if is_constant or len(name) < _MIN_PASSWORD_CHARS or is_words(name) else variable[0]


def _is_address(text: str) -> bool:
    """Return whether a text is a URL or a path. Base64 has slashes too, but no words between them."""
    if re.fullmatch(r"[a-z]{3,}/[a-z]{3,}[a-z0-9_.-]*", text):
        return True
    if _URL.match(text) or _FILE_NAME.fullmatch(text):
        return True
    if not _PATH.match(text):
        return False
    steps = [step for step in re.split(r"[/\\]", text) if step]
    plain_steps = sum(is_words(step) or (step.islower() and len(step) < _MIN_NAME_CHARS) for step in steps)
    return text[0] in "~." or 2 * plain_steps > len(steps) or is_words(text)


def _is_expression(value: Value) -> bool:
    """Return whether a value is a call, an index or an attribute."""
    text = value.text
    if _ATTRIBUTE.fullmatch(text):
        if value.is_quoted:
            return is_words(text) and has_vocabulary(text) and not text[-1].isdigit()
        is_short_without_digits = len(text) < _MAX_ATTRIBUTE_CHARS and not any(map(str.isdigit, text))
        return is_short_without_digits or is_words(text) or _NAME_OF_A_SECRET.search(text) is not None
    call = _CALL.match(text)
    if not call or value.is_quoted:
        return False
    is_complete = text[-1] in "([{<>)]}" or value.is_followed_by(_QUOTE)
    if is_complete:
        return is_words(call[1]) or is_words(text) or call[1].islower() or "." in call[1]
    return is_words(text) and (has_vocabulary(text) or not text[-1].isdigit())


def _is_partly_redacted(text: str) -> bool:
    """Return whether a value goes on after its marker, where earlier rules ended a password too soon."""
    marker = _MARKER.match(text)
    if not marker or not marker[0].endswith(":password]"):
        return False
    rest = _MARKER.sub("", text)
    return rest[:1] in tuple(",;<") and any(map(str.isalnum, rest)) and not is_words(rest)


def _is_evident_password(text: str) -> bool:
    """Return whether a text looks like a password wherever it stands: `x7Kq2mWz`, `hunter2`, `Tr0ub4dor&3`."""
    if len(text) < _MIN_EVIDENT_CHARS or _NUMBER.fullmatch(text):
        return False
    if _WORDS_AND_NUMBER.fullmatch(text):
        return text.count("_") <= 1 and not _TECHNICAL_NUMBER.search(text)
    has_digit = any(map(str.isdigit, text))
    if _IDENTIFIER.fullmatch(text):
        is_mangled_word = re.search("(?<!md)(?<!sha)(?<=[A-Za-z])[01345][a-z]", text) is not None
        return is_mangled_word or (looks_random(text) and (has_digit or len(text) >= _MIN_NAME_CHARS))
    has_letter = re.search("[A-Za-z]", text) is not None
    has_symbol = re.search(r"\w[!@#$%^&*+~]+\w", text) is not None
    return has_letter and (has_digit or has_symbol or looks_random(text))


def _is_passphrase(text: str) -> bool:
    """Return whether a quoted text with spaces is a password, and not a prompt or a message about one."""
    words = text.split()
    if len(text) < _MIN_PASSPHRASE_CHARS or len(words) > _MAX_PASSPHRASE_WORDS:
        return False
    if text.rstrip().endswith((":", ".", "?")) or not text.isascii():
        return False
    if any(map(_is_evident_password, words)):
        return True
    known_words = sum(is_only_vocabulary(word) for word in words)
    if re.search("(?i)pass(?:w|e|phrase)", text):
        return False
    return 2 * known_words < len(words) and (len(words) >= _MIN_PASSPHRASE_WORDS or not text.istitle())


def _is_password_as_data(value: Value, min_word_chars: int) -> bool:
    """Judge a value that is surely no variable, but may be the name of one, or a word of a manual."""
    text = value.text
    if not re.search("[A-Za-z0-9]", text) or text.startswith("--"):
        return False
    if text.isupper() and "_" in text and is_words(text):
        return False
    if text.isalpha() and text[1:].islower():
        if _INFLECTED.fullmatch(text) and _has_prose_after(value):
            return False
        return len(text) >= min_word_chars or value.is_before_ellipsis
    return len(text) >= _MIN_PLAIN_WORD_CHARS or value.is_before_ellipsis or not text.isdigit()


def _is_password_among_code(value: Value) -> bool:
    """Judge words or a number where a variable, a type or a sentence could stand as well."""
    text = value.text
    if text.isdigit():
        return len(text) >= _MIN_PLAIN_WORD_CHARS
    if len(text) < _MIN_NAME_CHARS and not value.is_before_ellipsis:
        return False
    if "_" in text or text.isupper() or value.is_followed_by(_MORE_CODE):
        return False
    if not re.fullmatch("[A-Za-z][A-Za-z0-9-]*!*", text):
        return False
    parts = parts_of(text)
    if len(parts) >= _MIN_PASSPHRASE_WORDS:
        known_words = sum(map(is_only_vocabulary, parts))
        return 2 * known_words < len(parts) and not is_only_vocabulary(parts[-1])
    return not (has_vocabulary(text) or _INFLECTED.fullmatch(text) or _has_prose_after(value))


def _has_prose_after(value: Value) -> bool:
    """Return whether more words follow a value on its line."""
    return value.is_followed_by(_MORE_PROSE)
