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


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    by_name: bool
    folders_only: bool


class Rules:
    """The patterns of one folder, which is given with its trailing slash."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._depth = len(folder)
        rules = [rule for line in lines if (rule := _rule(line))][::-1]
        for_files = [rule for rule in rules if not rule.folders_only]
        self._rules = {True: rules, False: for_files}
        # Nearly every file matches nothing, which two combined patterns tell at once.
        self._any_name = _any([rule for rule in for_files if rule.by_name])
        self._any_path = _any([rule for rule in for_files if not rule.by_name])

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last matching pattern ignores an entry; `None` if none matches."""
        relative = path[self._depth :]
        if is_folder or self._any_name.fullmatch(name) or self._any_path.fullmatch(relative):
            for rule in self._rules[is_folder]:
                if rule.regex.fullmatch(name if rule.by_name else relative):
                    return rule.ignores
        return None


def is_ignored(stack: Sequence[Rules], path: str, name: str, is_folder: bool) -> bool:
    """`stack` has the innermost folder first."""
    for rules in stack:
        if (verdict := rules.verdict(path, name, is_folder)) is not None:
            return verdict
    return False


def with_rules_of(folder: str, names: Sequence[str], stack: Sequence[Rules]) -> Sequence[Rules]:
    """`stack`, under the rules of the ignore files in `folder`.

    Raises `OSError` if one is there but cannot be read: going on would mine what it hides.
    """
    if ".gitignore" in names:
        names = [".git/info/exclude", *names]
    lines = [line for name in names for line in _lines(folder + name)]
    return [Rules(folder, lines), *stack] if lines else stack


def rules_above(root: str, names: Sequence[str], base: Sequence[Rules], home: str) -> Sequence[Rules]:
    """The rules of the folders above `root`, up to its repository's top and short of the home folder.

    If they ignore the root itself, the user has overruled them by naming it, and they are dropped.
    """
    folders, folder = [], root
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


def _lines(path: str) -> list[str]:
    # Like git, follow no link: it could lead out of the grant.
    if os.path.islink(path) or not os.path.isfile(path):
        return []
    try:
        with open_regular(path) as file:
            data = file.read(limits.IGNORE_FILE_BYTES + 1)
        if len(data) > limits.IGNORE_FILE_BYTES:
            raise OSError(f"{path} is too large")
        return re.split(r"\r\n?|\n", decode(data)[0])
    except Refusal as refusal:
        raise OSError(refusal.message) from None


def _rule(line: str) -> _Rule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    pattern = line.removeprefix("!")
    if line.startswith("#") or not (body := pattern.removesuffix("/")):
        return None
    # pathspec's expressions also match what lies under a match. Git decides each entry alone, so
    # they are anchored and matched in full, with a final star spelt so as to match one name.
    *parents, last = body.removeprefix("/").split("/")
    by_name = "/" not in body
    if not last.strip("*"):
        last = "**/?*" if len(last) > 1 and not by_name else "?*"
    try:
        source, _ = GitIgnoreBasicPattern.pattern_to_regex("/".join(["", *parents, last]))
        return _Rule(re.compile(source, re.DOTALL), pattern == line, by_name, body != pattern) if source else None
    except (ValueError, re.error):
        return None


def _any(rules: list[_Rule]) -> re.Pattern[str]:
    return re.compile("|".join(rule.regex.pattern for rule in rules) or "(?!)", re.DOTALL)
