"""Run rules over a text, and over what its escapes stand for.

Every rule starts from a literal. One pass finds all the literals, and a pattern is tried only where its own stands,
which is over ten times as fast as one combined pattern.

The time is linear in the text's length, because every rule keeps to this: what it reads without matching has a fixed
bound, and it is not tried again inside what it has matched or found.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from memcastle.model.redaction.escapes import Unescaped
from memcastle.model.redaction.literals import Hit, Literals
from memcastle.model.redaction.spans import Secret

WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
"""Matches where a word starts, which tells `sk-…` from `task-…`. An escape such as `\\n` or `%20` ends a word too."""

_MAX_ESCAPE_DEPTH = 3  # JSON in a JSON string in a JSON string.


@dataclass(frozen=True)
class Rule:
    """One way to find secrets."""

    literals: Sequence[str]
    """The pattern is tried wherever one of these starts, in any letter case."""
    pattern: str
    read: Callable[[re.Match[str]], Iterable[Secret]]
    """Returns the secrets in or around a match, if there are any."""

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        """The pattern, compiled when one of its literals is first met, which for most rules is never."""
        return re.compile(self.pattern)


class Scanner:
    """Finds the secrets that a list of rules knows."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._rule_of_literal = [number for number, rule in enumerate(rules) for _ in rule.literals]
        self._literals = Literals([literal for rule in rules for literal in rule.literals])

    def find(self, text: str, depth: int = 0) -> list[Secret]:
        """Return the secrets in a text, in no order. They may overlap."""
        hits = self._literals.find(text)
        if not hits:
            return []
        secrets = self._apply_rules(text, hits)
        if depth < _MAX_ESCAPE_DEPTH and "\\" in text:
            for start, end in _lines_with_backslashes(text, hits):
                secrets += self._find_in_escaped(text[start:end], start, depth)
        return secrets

    def _apply_rules(self, text: str, hits: list[Hit]) -> list[Secret]:
        secrets: list[Secret] = []
        done_until: dict[int, int] = {}  # By rule.
        for literal, start, _ in hits:
            number = self._rule_of_literal[literal]
            if start < done_until.get(number, 0):
                continue
            rule = self._rules[number]
            match = rule.compiled.match(text, start)
            if match:
                found = list(rule.read(match))
                done_until[number] = max([match.end(), *(secret.end for secret in found)])
                secrets += found
        return secrets

    def _find_in_escaped(self, line: str, line_start: int, depth: int) -> Iterator[Secret]:
        """Yield the secrets that a line shows once its escapes are undone. So no rule needs an escaped form."""
        unescaped = Unescaped(line)
        if unescaped.text == line:
            return
        for start, end, kind in self.find(unescaped.text, depth + 1):
            yield Secret(line_start + unescaped.origin(start), line_start + unescaped.origin(end), kind)


def _lines_with_backslashes(text: str, hits: list[Hit]) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each line that has both a literal and a backslash."""
    line_end = -1
    for _, start, _ in hits:
        if start <= line_end:
            continue
        line_start = text.rfind("\n", 0, start) + 1
        line_end = text.find("\n", start)
        if line_end < 0:
            line_end = len(text)
        if text.find("\\", line_start, line_end) >= 0:
            yield line_start, line_end
