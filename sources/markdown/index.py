"""Find the note that a link means."""

import posixpath
import re
import unicodedata

_EXTENSION = re.compile(r"\.(md|markdown)$", re.IGNORECASE)
_ATTACHMENT = re.compile(
    r"\.(avif|bmp|gif|heic|jpe?g|png|svg|webp|3gp|flac|m4a|mp3|ogg|wav|mkv|mov|mp4|ogv|webm"
    r"|pdf|canvas|base|csv|docx?|pptx?|xlsx?|zip)$",
    re.IGNORECASE,
)


def is_note(path: str) -> bool:
    """Return whether a path has Markdown's extension."""
    return _EXTENSION.search(path) is not None


def stem(path: str) -> str:
    """Return a note's file name without its extension."""
    return _EXTENSION.sub("", posixpath.basename(path))


def fold(name: str) -> str:
    """Return a name in one letter case and one Unicode form, since macOS stores accents otherwise than people type."""
    return unicodedata.normalize("NFC", name).casefold()


class Index:
    """Finds a note by its path, its file's name, its `name` or one of its `aliases`, in any letter case."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._by_path: dict[str, str] = {}
        self._by_stem: dict[str, list[str]] = {}
        self._by_alias: dict[str, list[str]] = {}

    def add(self, path: str, aliases: list[str]) -> None:
        """Learn of a note, and of its other names."""
        self._by_path[_key(path)] = path
        self._by_stem.setdefault(fold(stem(path)), []).append(path)
        for alias in aliases:
            self._by_alias.setdefault(fold(alias), []).append(path)

    def by_name(self, name: str, origin: str) -> str | None:
        """Return the path of the note that a wikilink in `origin` means or, if there is none yet, where it would be.

        It is `None` for an attachment, such as an image.
        """
        found = self._find(name, origin, bases=[self._root, posixpath.dirname(origin)])
        if found or _ATTACHMENT.search(name):
            return found
        if name.startswith("../"):
            return _from_folder_of(origin, _EXTENSION.sub("", name) + ".md")
        return _from_folder_of(origin, f"{stem(name)}.md")

    def by_path(self, path: str, origin: str) -> str | None:
        """Return the path of the note that a Markdown link in `origin` means, or `None` if it is not to a note."""
        folder = posixpath.dirname(origin)
        found = self._find(path, origin, bases=[folder, self._root]) if stem(path) else None
        if found or not is_note(path):
            return found
        return _from_folder_of(origin, path.lstrip("/"))

    def _find(self, name: str, origin: str, bases: list[str]) -> str | None:
        """Return the note at this path from one of the `bases`, or else the note of this name nearest to `origin`."""
        if name.startswith("."):
            bases = [posixpath.dirname(origin)]
        elif name.startswith("/"):
            bases = [self._root]
        if "/" in name:
            for base in bases:
                exact = self._by_path.get(_key(posixpath.normpath(f"{base}/{name}")))
                if exact:
                    return exact
            if name.startswith("../") and not _from_folder_of(origin, name).startswith(self._root):
                return None  # It lies outside what is mined, and a namesake inside is another note.
        paths = self._by_stem.get(fold(stem(name))) or self._by_alias.get(fold(name))
        if not paths:
            return None
        # A name with a folder in it, such as `people/ada`, narrows the choice.
        paths = [path for path in paths if _key(path).endswith(f"/{_key(name)}")] or paths
        return max(paths, key=lambda path: (len(posixpath.commonpath([path, origin])), -len(path)))


def _key(path: str) -> str:
    return fold(_EXTENSION.sub("", path))


def _from_folder_of(origin: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), path))
