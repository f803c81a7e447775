"""Split the console's SQL into tokens, and check that it is one statement that reads.

This gives both databases the same refusals in the same words. Each database then enforces them by its own means.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memcastle.model.console import invalid_statement, not_read_only
from memcastle.model.errors import InvalidInput
from memcastle.model.text import did_you_mean, shorten

# Both databases take any character beyond ASCII for a letter.
_LETTER = r"A-Za-z_\x80-\U0010ffff"
_WORD = rf"[{_LETTER}][{_LETTER}0-9$]*"

SQLITE_TOKEN = re.compile(
    rf"""(?P<space> [ \t\n\r\f]+ | --[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<text> '(?:[^']++|'')*+' )
    | (?P<name> "(?:[^"]++|"")*+" | `(?:[^`]++|``)*+` | \[[^\]]*\] )
    | (?P<word> {_WORD} )
    | (?P<unclosed> ['"`\[] )
    | (?P<sign> . )""",
    re.VERBOSE | re.DOTALL,
)

# In `E'…'` a backslash escapes, and goes on doing so in a further `'…'` on a later line.
_ESCAPED_TEXT = r"'(?:[^'\\]++|\\.|'')*+'"
_LINE_BREAK = r"(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*+)*+"
_DOLLAR_TAG = rf"\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$"

POSTGRES_TOKEN = re.compile(
    rf"""(?P<space> [ \t\n\r\f\v]+ | --[^\n\r]* )
    | (?P<nested_comment> /\* )
    | (?P<text> [eE]{_ESCAPED_TEXT}(?:{_LINE_BREAK}{_ESCAPED_TEXT})* | '(?:[^']++|'')*+'
        | (?P<tag>{_DOLLAR_TAG}).*?(?P=tag) )
    | (?P<name> (?:[uU]&)?"(?:[^"]++|"")*+" )
    | (?P<unclosed> [eE]?' | " | {_DOLLAR_TAG} )
    | (?P<word> {_WORD} )
    | (?P<sign> . )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")

_QUERY_VERBS = ("select", "with", "values", "table")
_READING_VERBS = (*_QUERY_VERBS, "explain", "pragma", "show")
_CHANGING_VERBS = frozenset(
    """abort alter analyse analyze attach begin call checkpoint close cluster comment commit copy create deallocate
    declare delete detach discard do drop end execute fetch grant import insert listen load lock merge move notify
    prepare reassign refresh reindex release replace reset revoke rollback savepoint security set start truncate
    unlisten update vacuum""".split()
)
_SHOWN_WORD_CHARS = 40


class Token(NamedTuple):
    """A piece of a statement, other than space or a comment."""

    kind: str
    """`word`, `name` (in quotes), `text` (a literal) or `sign` (any other one character)."""
    spelling: str
    """As it was typed, but in lower case if it is a word."""
    start: int
    end: int


class Statement(NamedTuple):
    """One statement, without the comments and semicolons around it."""

    explain: str
    """`EXPLAIN` with its options, or the empty string."""
    body: str
    tokens: list[Token]
    """Those of the body."""


def read_statement(sql: str, token_pattern: re.Pattern[str]) -> Statement:
    """Return the one statement in a text. Raise if there is none, if there are several, or if it plainly writes."""
    tokens = _only_statement(list(_tokenize(sql, token_pattern)))
    _check_verb(tokens)
    body = _without_explain(tokens)
    _check_verb(body)
    _check_clauses(body)
    _check_parentheses(body)
    return Statement(sql[tokens[0].start : body[0].start], sql[body[0].start : body[-1].end], body)


def _tokenize(sql: str, token_pattern: re.Pattern[str]) -> Iterator[Token]:
    position = 0
    while match := token_pattern.match(sql, position):
        kind = str(match.lastgroup)
        position = match.end()
        if kind == "unclosed":
            raise invalid_statement(f"the quote {match[0]} is never closed", "Inside a text, write ' twice. ")
        if kind == "nested_comment":
            position = _end_of_comment(sql, match.start())
        elif kind != "space":
            yield Token(kind, match[0].lower() if kind == "word" else match[0], match.start(), position)


def _end_of_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise invalid_statement("a comment is never closed", "End it with */. ")


def _only_statement(tokens: list[Token]) -> list[Token]:
    """Return the tokens without the semicolons at either end, and raise if any is left."""
    places = [place for place, token in enumerate(tokens) if token.spelling != ";"]
    if not places:
        raise invalid_statement("there is no statement", 'Try "select count(*) from palace_drawers". ')
    statement = tokens[places[0] : places[-1] + 1]
    if len(statement) > len(places):
        raise InvalidInput(
            "console::several_statements", "the console runs one statement at a time", "None was run. Send each alone."
        )
    return statement


def _check_verb(tokens: list[Token]) -> None:
    verb = next((token.spelling for token in tokens if token.spelling != "("), "(")
    if verb in _CHANGING_VERBS:
        raise not_read_only(verb.upper())
    if verb not in _READING_VERBS:
        hint = did_you_mean(verb, _READING_VERBS) or "Start it with SELECT. "
        raise invalid_statement(f"no statement starts with `{shorten(verb, _SHOWN_WORD_CHARS)}`", hint)


def _without_explain(tokens: list[Token]) -> list[Token]:
    """Return the tokens of the statement that is explained, or all of them if none is."""
    if tokens[0].spelling != "explain":
        return tokens
    verbs = _CHANGING_VERBS.union(_QUERY_VERBS) - {"analyze", "analyse"}  # Those are options here.
    for place, token in enumerate(tokens):
        if token.spelling in verbs:
            while tokens[place - 1].spelling == "(":
                place -= 1
            return tokens[place:]
    raise invalid_statement("EXPLAIN needs a query", "Put a SELECT after it. ")


def _check_clauses(tokens: list[Token]) -> None:
    """Raise for a write inside a query: `SELECT … INTO`, or one in or after a `WITH`."""
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.spelling == "into" and before.spelling not in ("as", "."):
            raise not_read_only("a statement with INTO")
        starts_a_statement = before.spelling in ("(", ")") and after.kind in ("word", "name")
        if token.spelling in ("update", "delete") and starts_a_statement:
            raise not_read_only(token.spelling.upper())


def _check_parentheses(tokens: list[Token]) -> None:
    """Raise unless they pair up, so that the statement can be put inside another."""
    depth = 0
    for token in tokens:
        depth += {"(": 1, ")": -1}.get(token.spelling, 0)
        if depth < 0:
            raise invalid_statement("a `)` has no `(` before it", "Check the parentheses. ")
    if depth:
        raise invalid_statement("a `(` is never closed", "Check the parentheses. ")
