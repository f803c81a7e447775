"""Tell what a drawer is about for certain: its project, its repository and its document's title."""

import re
from pathlib import PurePosixPath

from memcastle.graph.builtin import identifiers, words
from memcastle.graph.builtin.prose import file_name_of
from memcastle.model.drawers import Drawer
from memcastle.model.extraction import FoundName

_OPENING_HEADING = re.compile(r"\ufeff?\s{0,9}# ([\w.-]{2,40})\r?\n")
_PROJECT_FILES = ("readme", "contributing", "agents.", "claude.", "memory.")
_SECTIONS = words.word_set("build config deploy example guide index install readme release setup test tutorial usage")


class Topic:
    """The names that a drawer is known to be about, however its text spells them."""

    def __init__(self, drawer: Drawer) -> None:
        self._repository = identifiers.github_repository(drawer)
        self._project = _key(drawer.project or "")
        self._titles = {title for title in map(_key, _titles(drawer)) if not _names_a_section(title)}
        self.we = _project_that_speaks(drawer)
        """Whom "we" and "this project" mean, if that is known."""

    def named(self, word: str) -> FoundName | None:
        """Return the project, repository or title that a word names. An ordinary word needs its capital."""
        key = _key(word)
        is_repository = self._repository is not None and key == _key(self._repository.name.partition("/")[2])
        if not (is_repository or key == self._project or key in self._titles):
            return None
        if word.islower() and words.is_ordinary(word):
            return None
        return self._repository if is_repository else FoundName(word)

    def is_project(self, found: FoundName) -> bool:
        """Return whether a name is that of the drawer's project or repository."""
        return found == self._repository or _key(found.name) == self._project


def _key(name: str) -> str:
    return name.lower().replace("_", "-")


def _titles(drawer: Drawer) -> list[str]:
    """Return a file's name without its suffix, and its opening heading if that is one word."""
    file_name = file_name_of(drawer)
    if not file_name:
        return []
    heading = _OPENING_HEADING.match(drawer.content)
    stem = file_name.rpartition(".")[0]
    return [stem, heading[1]] if heading else [stem]


def _names_a_section(title: str) -> bool:
    """Return whether a title is like `Setup`, `Caching` or `Backups`, which name a subject and no product."""
    is_inflected = title.endswith(("s", "ing", "ion", "ment"))
    return title in _SECTIONS or title in words.FUNCTION_WORDS or (is_inflected and words.is_ordinary(title))


def _project_that_speaks(drawer: Drawer) -> FoundName | None:
    """Return the project of a note, a memory or a README. In a thread or a chat, "we" can be anybody."""
    if identifiers.describes_a_repository(drawer):
        return identifiers.github_repository(drawer)
    file_name = file_name_of(drawer)
    folder = PurePosixPath((drawer.source.uri or "").replace("\\", "/")).parent.name if file_name else ""
    is_own_text = drawer.source.kind in ("note", "manual") or file_name.startswith(_PROJECT_FILES) or folder == "memory"
    return FoundName(drawer.project, "project") if is_own_text and drawer.project else None
