"""Raise the drawers that are the kind of answer that a question is after.

A *lift* is an amount that is added to a drawer's score. For scale, having all the words together adds about 1. The
*subject* is the terms that the question is about, without those that only frame it or name a time.
"""

import re

from memcastle.model.deferred import pattern
from memcastle.model.drawers import Drawer, happened_at
from memcastle.model.name_parts import camel_names, snake_names
from memcastle.model.periods import Period
from memcastle.model.times import to_micros
from memcastle.search.activity import activity_lines, is_transcript
from memcastle.search.definitions import definitions_in
from memcastle.search.hints import Hints, Issue
from memcastle.search.lexical import Scorer

_IN_PERIOD = 1.0
_IN_PERIOD_OFF_SUBJECT = 0.3  # The share of that for a drawer that has none of the subject.
_IN_PERIOD_ALONE = 4.0  # If the time is all that was asked, it counts for more than the words of the question.
_CONVERSATION_IN_PERIOD = 2.0  # Then "what did we do" is answered by a conversation, and not by a file that was saved.

# Each is more than words and meaning add, since an issue need not spell out its own number, as its comments' titles do.
_IS_IN_THE_ISSUE = 4.5
_OPENS_THE_ISSUE = 4.0
_MENTIONS_THE_ISSUE = 0.6

_IS_THE_FILE = 1.0
_IS_START_OF_THE_FILE = 0.2
_TOUCHED_THE_FILE = 0.4
_EDITED_THE_FILE = 0.4

_DEFINES = 0.6
_ASKED_FOR_DEFINITION = 0.5
_FIT_OF_THE_VERY_NAME = 0.75
_HAS_THE_NAME = 0.3
_IN_ONE_CALL = 0.3
_FROM_NAMED_ORIGIN = 0.8

_EDITING_CALL = pattern(r"\[tool: [^\]]*(?:edit|write|patch|replace|create)", re.IGNORECASE)


class Lifts:
    """Works out what to add to each drawer's score, for one query."""

    def __init__(self, hints: Hints, scorer: Scorer) -> None:
        self._hints = hints
        self._scorer = scorer
        self._terms = scorer.query.terms
        self._subject = {number for number, term in enumerate(self._terms) if hints.is_subject(term)}
        self._fits: dict[str, dict[str, float]] = {}

    def of(self, drawer: Drawer) -> float:
        """Return the sum of a drawer's lifts."""
        lifts = (self._period, self._issue, self._file, self._definition, self._name, self._activity, self._origin)
        return sum(lift(drawer) for lift in lifts)

    def defined_names(self, drawer: Drawer) -> list[str]:
        """Return the names that a drawer defines, and that are just what the question is about."""
        return [name for name, fit in self._fits_of_definitions(drawer).items() if fit >= _FIT_OF_THE_VERY_NAME]

    def _period(self, drawer: Drawer) -> float:
        """Lift what happened at the time that was named, the more the better it fits the rest."""
        if not is_in_period(drawer, self._hints.period):
            return 0
        if not self._subject:
            is_asked_for = "conversation" in self._hints.aims and is_transcript(drawer)
            return _IN_PERIOD_ALONE + _CONVERSATION_IN_PERIOD * is_asked_for
        found = {term for term in self._subject if self._scorer.read(drawer).has(term)} | self._naming_origin(drawer)
        fit = self._share_of_subject(found)
        return _IN_PERIOD * (_IN_PERIOD_OFF_SUBJECT + (1 - _IN_PERIOD_OFF_SUBJECT) * fit)

    def _issue(self, drawer: Drawer) -> float:
        """Lift the thread that was named, and less so what refers to it."""
        issue = self._hints.issue
        origin = drawer.source.origin
        if issue is None:
            return 0
        if origin and is_in_issue(drawer, issue):
            is_opening = (origin.place, origin.chunk) == (0, 0)
            return _IS_IN_THE_ISSUE + (self._fit_of_opening(drawer) * _OPENS_THE_ISSUE if is_opening else 0)
        reference = rf"(?i)(?:#|\b(?:issues?|pr|pull|request)(?: view)?[ /-]){issue.number}\b"
        return _MENTIONS_THE_ISSUE if re.search(reference, drawer.content) else 0

    def _fit_of_opening(self, drawer: Drawer) -> float:
        """Return what share an opening post has of the words that ask for more than the issue, or 1 without any."""
        issue_words = self._hints.issue_words
        others = {term for term in self._subject if self._terms[term].typed.lower() not in issue_words}
        others -= self._naming_origin(drawer)
        return sum(map(self._scorer.read(drawer).has, others)) / len(others) if others else 1

    def _file(self, drawer: Drawer) -> float:
        """Lift a file that was named or, if the question is about work, the conversations that touched it."""
        hints = self._hints
        origin = drawer.source.origin
        if not hints.files or origin is None:
            return 0
        if drawer.source.kind == "file" and "conversation" not in hints.aims:
            is_named = (drawer.source.uri or "").lower().endswith(tuple(f"/{name}" for name in hints.files))
            return _IS_THE_FILE + _IS_START_OF_THE_FILE * (origin.chunk == 0) if is_named else 0
        calls = [line for line in activity_lines(drawer) if any(name in line.lower() for name in hints.files)]
        if not calls:
            return 0
        was_edited = any(map(_EDITING_CALL.match, calls))
        return _TOUCHED_THE_FILE * ("conversation" in hints.aims) + _EDITED_THE_FILE * was_edited

    def _definition(self, drawer: Drawer) -> float:
        """Lift code that defines a name, by how much of the question the name is, and how much of it was asked."""
        if self._hints.aims & {"reason", "conversation"}:
            return 0
        best_fit = max(self._fits_of_definitions(drawer).values(), default=0)
        return best_fit**2 * (_DEFINES + _ASKED_FOR_DEFINITION * ("definition" in self._hints.aims))

    def _fits_of_definitions(self, drawer: Drawer) -> dict[str, float]:
        """Return the names that a file defines, each with how well it fits the question, from 0 to 1."""
        if drawer.id not in self._fits:
            definitions = definitions_in(drawer.content) if drawer.source.kind == "file" else []
            self._fits[drawer.id] = {name: self._fit_of(name) for name, _ in definitions}
        return self._fits[drawer.id]

    def _fit_of(self, name: str) -> float:
        terms, share_of_name = self._scorer.matcher.in_name(name)
        return self._share_of_subject(terms) * share_of_name if terms else 0

    def _name(self, drawer: Drawer) -> float:
        """Lift a text with a name that the whole question spells out, such as `resetTimer` for "reset timer"."""
        reading = self._scorer.read(drawer)
        if len(self._subject) < 2 or not all(map(reading.has, self._subject)):
            return 0
        names = {*camel_names(drawer.content), *snake_names(drawer.content)}
        found = map(self._scorer.matcher.in_name, names)
        return _HAS_THE_NAME * any(terms >= self._subject for terms, _ in found)

    def _activity(self, drawer: Drawer) -> float:
        """Lift the conversation that ran the command, or met the error, by how much of the question one line has."""
        aims = self._hints.aims
        beginnings = ("[tool: ",) * ("command" in aims) + ("[failed]",) * ("error" in aims)
        lines = [line for line in activity_lines(drawer) if line.startswith(beginnings)]
        best = 0.0
        for line in lines:
            positions = self._scorer.matcher.find(line).positions
            best = max(best, self._share_of_subject({term for term, found in enumerate(positions) if found}))
        return _IN_ONE_CALL * best**2

    def _origin(self, drawer: Drawer) -> float:
        """Lift what is from a source or a project that the question names, as if it had that word."""
        lacking = {term for term in self._naming_origin(drawer) if not self._scorer.read(drawer).has(term)}
        return _FROM_NAMED_ORIGIN * self._scorer.share_of_weight(lacking)

    def _naming_origin(self, drawer: Drawer) -> set[int]:
        """Return the numbers of the terms that are the name of a drawer's project, or of its conversation's source."""
        origin = drawer.source.origin
        names = {(drawer.project or "").lower(), origin.source if origin and is_transcript(drawer) else ""}
        return {number for number, term in enumerate(self._terms) if term.typed.lower() in names}

    def _share_of_subject(self, terms: set[int]) -> float:
        share = self._scorer.share_of_weight
        return share(terms & self._subject) / (share(self._subject) or 1)


def is_in_period(drawer: Drawer, period: Period | None) -> bool:
    """Return whether there is a period, and a drawer's text was said or written in it."""
    return period is not None and period.start <= to_micros(happened_at(drawer)) < period.end


def is_in_issue(drawer: Drawer, issue: Issue) -> bool:
    """Return whether a drawer is part of an issue's or a pull request's thread, going by its metadata."""
    metadata = drawer.source.origin.metadata if drawer.source.origin else {}
    if metadata.get("number") != issue.number:
        return False
    return issue.repository is None or f"/{metadata.get('repo')}".lower().endswith(f"/{issue.repository}")
