"""Read what a question says about its answer besides the subject: when it was, which issue, or what kind of thing.

A hint never excludes a drawer. `lifts.py` raises those that fit it. The words for these are English.
"""

import re
from typing import Literal, NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.frozen import frozen, replace
from memcastle.model.periods import Period, find_period
from memcastle.model.times import Micros
from memcastle.search.query import Query, Term, as_compared, without_line, word_term

Aim = Literal["reason", "conversation", "command", "error", "definition"]

_AIMS: dict[Aim, re.Pattern[str]] = {
    "reason": pattern(r"\bwhy\b"),
    "conversation": pattern(r"\b(?:conversations?|sessions?|chats?|who|did (?:we|i|you)|(?:we|i) \w+ed)\b"),
    "command": pattern(r"\b(?:commands?|run|ran|invoked?|how (?:did|do|to))\b"),
    "error": pattern(r"error|exception|\b(?:fail\w*|fatal|panic|traceback|denied|refused|cannot|not found)\b"),
    "definition": pattern(r"\b(?:defin\w+|declar\w+|implement\w+|class|function|method|struct|interface)\b"),
}

# Words with which people ask, and which the answer need not have.
_FRAMING_WORDS = frozenset(
    """ask asked conversation conversations session chat discuss discussed discussion talk talked mention mentioned say
    said decide decided touch touched edit edited change changed changes work worked command run ran use used need
    definition defined declared implemented implementation class function method happen happened""".split()
)
_FRAMING_FACTOR = 0.4

# A text that says "today" means its own day. But one that says "April 2026" may well be what was asked for.
_RELATIVE_TIME = pattern(r"\b(?:today|yesterday|last|this|past|ago)\b")
_RELATIVE_TIME_FACTOR = 0.1

_ISSUE_WORDS = r"(?:issues?|pr|pull[ ]request|pull|ticket|bug)(?:[ ]number|[ ]no\.)?"
_ISSUE = pattern(
    rf"""(?<![\w.-])
    (?:
        (?P<repository>(?:[\w.-]+/)?[\w.-]+)?\#
        | https?://[^/\s]+/(?P<in_url>[\w.-]+/[\w.-]+)/(?:issues|pull)/
        | {_ISSUE_WORDS}[ ]?[ \#]
    )
    (?P<number>\d{{1,9}})(?!\w|\.\d)""",
    re.VERBOSE,
)
_FILE = pattern(r"[\w./\\-]*\w\.[a-z]\w{0,9}|[\w./-]*(?:makefile|dockerfile|readme|license|changelog)")


class Issue(NamedTuple):
    """An issue or a pull request, as a question names it."""

    number: int
    repository: str | None
    """`repo` or `owner/repo`, in lower case."""


@frozen
class Hints:
    """All that a question hints at."""

    period: Period | None = None
    time_words: frozenset[str] = frozenset()
    """The words that name the period, in lower case."""
    issue: Issue | None = None
    issue_words: frozenset[str] = frozenset()
    """The words that name the issue, in lower case."""
    files: tuple[str, ...] = ()
    """The words that look like the names of files, in lower case."""
    aims: frozenset[Aim] = frozenset()
    """The kinds of answer that it seems to be after."""

    def is_subject(self, term: Term) -> bool:
        """Return whether a term is part of what the question is about, and not of how it is put."""
        word = term.typed.lower()
        return term.is_required or not (word in _FRAMING_WORDS or word in self.time_words)


def read_hints(text: str, query: Query, now: Micros) -> Hints:
    """Return the hints in the text of a query. What is quoted is only text."""
    question = text.lower()
    for term in query.terms:
        if term.is_required:
            question = question.replace(term.typed.lower(), " ")
    time = find_period(question, now)
    issue = _ISSUE.search(question)
    words = [without_line(as_compared(term.typed)) for term in query.terms if not term.is_required]
    return Hints(
        period=time.period if time else None,
        time_words=frozenset(question[time.start : time.end].replace(",", " ").split() if time else ()),
        issue=Issue(int(issue["number"]), issue["repository"] or issue["in_url"]) if issue else None,
        issue_words=frozenset([*re.split(r"[ #]", issue[0]), *issue[0].split()] if issue else ()),
        files=tuple(word.replace("\\", "/").removeprefix("./") for word in words if _FILE.fullmatch(word)),
        aims=frozenset(aim for aim, pattern in _AIMS.items() if pattern.search(question)),
    )


def focused(query: Query, hints: Hints) -> Query:
    """Return the query with less weight on the words that frame it, and with the number of an issue as a word."""
    if len(query.terms) < 2 and not hints.issue:
        return query
    terms = []
    for term in query.terms:
        word = term.typed.lower()
        if term.is_required:
            terms.append(term)
        elif hints.issue and word == f"{hints.issue.repository}#{hints.issue.number}":
            terms += map(word_term, term.typed.split("#"))
        elif word in hints.time_words and _RELATIVE_TIME.search(" ".join(hints.time_words)):
            terms.append(replace(term, factor=_RELATIVE_TIME_FACTOR))
        elif word in _FRAMING_WORDS or (hints.issue and re.fullmatch(f"{_ISSUE_WORDS}|request|number", word)):
            terms.append(replace(term, factor=_FRAMING_FACTOR))
        else:
            terms.append(term)
    # A date looks like an identifier, but what happened on that day need not spell it out.
    exact = [word for word in query.exact if word not in hints.time_words and not _ISSUE.fullmatch(word)]
    return replace(query, terms=tuple(terms), exact=tuple(exact))
