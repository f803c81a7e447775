"""Git's ignore rules, applied to one entry at a time as a walk goes down."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.decoding import decode
from memcastle.sandbox.files.streams import open_regular

_MATCHES_NOTHING = "(?!)"


class _Rule(NamedTuple):
    """One line of an ignore file."""

    regex: re.Pattern[str]
    ignores: bool
    """False for a pattern that starts with `!`."""
    by_name: bool
    """Whether it is matched against an entry's name, and not against its path within the folder."""
    folders_only: bool


class Rules:
    """The ignore patterns of one folder, which is given with its trailing slash."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._folder_length = len(folder)
        rules = [rule for rule in map(_parse_rule, lines) if rule]
        rules.reverse()  # The last pattern that matches decides.
        self._for_folders = rules
        self._for_files = [rule for rule in rules if not rule.folders_only]
        # Nearly every file matches nothing, which two combined patterns tell at once.
        self._any_name = _combine([rule for rule in self._for_files if rule.by_name])
        self._any_path = _combine([rule for rule in self._for_files if not rule.by_name])

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """Return whether the last matching pattern ignores an entry, or `None` if no pattern matches."""
        relative = path[self._folder_length :]
        if is_folder or self._any_name.fullmatch(name) or self._any_path.fullmatch(relative):
            rules = self._for_folders if is_folder else self._for_files
            for rule in rules:
                if rule.regex.fullmatch(name if rule.by_name else relative):
                    return rule.ignores
        return None


def is_ignored(stack: Sequence[Rules], path: str, name: str, is_folder: bool) -> bool:
    """Return whether an entry is ignored. `stack` has the innermost folder first, and the first match decides."""
    for rules in stack:
        verdict = rules.verdict(path, name, is_folder)
        if verdict is not None:
            return verdict
    return False


def with_rules_of(folder: str, names: Sequence[str], stack: Sequence[Rules]) -> Sequence[Rules]:
    """Return `stack` with the rules of the ignore files `names` in `folder` on top.

    Raises `OSError` if one is there but cannot be read: going on would mine what it hides.
    """
    if ".gitignore" in names:
        names = [".git/info/exclude", *names]
    lines = []
    for name in names:
        lines += _read_lines(folder + name)
    return [Rules(folder, lines), *stack] if lines else stack


def rules_above(root: str, names: Sequence[str], base: Sequence[Rules], home: str) -> Sequence[Rules]:
    """Return the rules of the folders above `root`, on top of `base`.

    They are read up to the top of its repository, and short of the home folder. If they ignore the root itself, the
    user has overruled them by naming it, and they are dropped.
    """
    folders = []
    folder = root
    while folder not in (home, "/") and not os.path.lexists(f"{folder}/.git"):
        folders.append(folder)
        folder = os.path.dirname(folder)
    stack: Sequence[Rules] = []
    for child in reversed(folders):
        parent, name = os.path.split(child)
        if parent not in (home, "/"):
            with suppress(OSError):
                stack = with_rules_of(parent + "/", names, stack)
        if is_ignored(stack, child, name, is_folder=True):
            stack = []
    return [*stack, *base]


def _read_lines(path: str) -> list[str]:
    """Return the lines of an ignore file, or none if there is no such file."""
    # Like git, follow no link: it could lead out of the grant.
    if os.path.islink(path) or not os.path.isfile(path):
        return []
    try:
        with open_regular(path) as file:
            data = file.read(limits.IGNORE_FILE_BYTES + 1)
        if len(data) > limits.IGNORE_FILE_BYTES:
            raise OSError(f"{path} is too large")
        text, _ = decode(data)
        return re.split(r"\r\n?|\n", text)
    except Refusal as refusal:
        raise OSError(refusal.message) from None


def _parse_rule(line: str) -> _Rule | None:
    """Return the rule on a line, or `None` for a blank line, a comment or an invalid pattern."""
    if not line.endswith("\\ "):
        line = line.rstrip(" ")
    pattern = line.removeprefix("!")
    body = pattern.removesuffix("/")
    if line.startswith("#") or not body:
        return None
    # pathspec's expressions also match what lies under a match. Git decides each entry alone, so
    # they are anchored and matched in full, with a final star spelt so as to match one name.
    *parents, last = body.removeprefix("/").split("/")
    by_name = "/" not in body
    if not last.strip("*"):
        last = "**/?*" if len(last) > 1 and not by_name else "?*"
    try:
        expression, _ = GitIgnoreBasicPattern.pattern_to_regex("/".join(["", *parents, last]))
        if not expression:
            return None
        regex = re.compile(expression, re.DOTALL)
    except (ValueError, re.error):
        return None
    return _Rule(regex, ignores=not line.startswith("!"), by_name=by_name, folders_only=pattern.endswith("/"))


def _combine(rules: list[_Rule]) -> re.Pattern[str]:
    """Return one expression that matches whatever any of `rules` does."""
    alternatives = "|".join(rule.regex.pattern for rule in rules)
    return re.compile(alternatives or _MATCHES_NOTHING, re.DOTALL)
