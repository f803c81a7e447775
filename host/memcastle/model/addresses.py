"""Compare paths and URLs by what they name, however they are spelt.

A URL's scheme and host ignore letter case, and its path does not. Percent-encoding, a default port and slashes at the
end make no difference. In a file's path, every character stands for itself.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote

# The groups are the scheme, the host with its port, the path, the query and the fragment.
_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(?:[^/?#]*@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.I | re.S)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_QUERY_SEPARATOR = re.compile(r"([&=])")

GITHUB = "github"
"""The source whose owners and repositories may be spelt in any letter case, on whichever server they are."""
_GITHUB_HOST = "github.com"
_OWNER_AND_REPOSITORY = 2  # The segments at the start of a path on GitHub.


class Address(NamedTuple):
    """A path or a URL, in decoded parts. A path has no scheme and no host."""

    scheme: str
    host: str
    segments: tuple[str, ...]
    query: tuple[str, ...] = ()
    fragment: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, *, path_has_fragment: bool = False) -> Self:
        """Split an address. In a path, `#` belongs to a file's name unless `path_has_fragment` is set."""
        url = _URL.fullmatch(text)
        if url is None:
            path, _, fragment = text.partition("#") if path_has_fragment else (text, "", "")
            return cls("", "", _split(path), fragment=_split(fragment) if fragment else ())
        scheme, host, path, query, fragment = url.groups("")
        scheme = scheme.lower()
        host = _canonical_host(host.removesuffix(_DEFAULT_PORTS.get(scheme, "")))
        if scheme == "file" and host in ("", "localhost"):
            scheme = host = ""
        address = cls(
            scheme,
            host,
            _split(path),
            query=tuple(_QUERY_SEPARATOR.split(query.rstrip("/"))) if query else (),
            fragment=_split(fragment) if fragment else (),
        )
        return address._respell(_decode) if "%" in text else address

    def covers(self, other: "Address") -> bool:
        """Return whether the other address is this one, or lies under it.

        Under a page lie the pages below it and its fragments. With a query, it is another page.
        """
        if (self.scheme, self.host) != (other.scheme, other.host):
            return False
        if self.segments == other.segments:
            return self.query == other.query and _starts_with(other.fragment, self.fragment)
        return not self.query and not self.fragment and _starts_with(other.segments, self.segments)

    def normalized(self) -> Self:
        """Return the address in Unicode's composed form, NFC."""
        return self._respell(_compose)

    def loosened(self) -> Self:
        """Return the address without what people overlook: letter case, the normal form and the `s` of `https`."""
        return self._respell(_fold)._replace(scheme="http" if self.scheme == "https" else self.scheme)

    def with_lower_repository(self) -> Self:
        """Return an address on GitHub with its owner and repository in lower case."""
        repository = self.segments[: _OWNER_AND_REPOSITORY + 1]  # The first is the empty one before the slash.
        return self._replace(segments=(*map(str.lower, repository), *self.segments[len(repository) :]))

    def _respell(self, change: Callable[[str], str]) -> Self:
        return self._replace(
            segments=tuple(map(change, self.segments)),
            query=tuple(map(change, self.query)),
            fragment=tuple(map(change, self.fragment)),
        )


class Fit(IntEnum):
    """How well a stored address fits the one that a user named. Higher is better."""

    NONE = 0
    SIMILAR = 1
    """It differs in letter case, in `http` for `https`, or by a query or what may be a fragment."""
    EQUIVALENT = 2
    """It looks the same, and is in another of Unicode's normal forms."""
    EXACT = 3


class NamedAddress:
    """An address that a user named, ready to be compared with many stored ones."""

    def __init__(self, text: str) -> None:
        self._address = Address.parse(text)
        self._loose = self._address.loosened()
        self._last_segment = self._loose.segments[-1].partition("#")[0]

    def fit(self, uri: str, *, source: str = "", path_has_fragment: bool = False) -> Fit:
        """Return how well `uri`, which `source` filed, is at or under this address."""
        if self._last_segment not in _fold(uri) and self._last_segment not in _fold(_decode(uri)):
            return Fit.NONE  # This spares nearly all of a palace's addresses from being parsed.
        named = self._address
        stored = Address.parse(uri, path_has_fragment=path_has_fragment)
        if stored.host and (source == GITHUB or stored.host == _GITHUB_HOST):
            named = named.with_lower_repository()
            stored = stored.with_lower_repository()
        spellings = (stored, Address.parse(uri)) if path_has_fragment and not stored.host else (stored,)
        if any(named.covers(spelling) for spelling in spellings):
            return Fit.EXACT
        if any(named.normalized().covers(spelling.normalized()) for spelling in spellings):
            return Fit.EQUIVALENT
        page = Address.parse(uri, path_has_fragment=True)._replace(query=())
        is_similar = self._loose.covers(stored.loosened()) or self._loose.covers(page.loosened())
        return Fit.SIMILAR if is_similar else Fit.NONE


def _split(path: str) -> tuple[str, ...]:
    return tuple(path.rstrip("/").split("/"))


def _starts_with(parts: tuple[str, ...], start: tuple[str, ...]) -> bool:
    return parts[: len(start)] == start


def _decode(part: str) -> str:
    """Undo percent-encoding. Bytes that are not UTF-8 stay distinct from each other."""
    return unquote(part, errors="surrogateescape")


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _fold(text: str) -> str:
    return _compose(_compose(text).casefold())


@lru_cache(256)
def _canonical_host(host: str) -> str:
    """Return a host in lower case, with its Punycode labels in Unicode."""
    name, colon, port = _decode(host).lower().partition(":")
    labels = []
    for label in name.split("."):
        if label.startswith("xn--"):
            with suppress(UnicodeError):
                label = label.removeprefix("xn--").encode("ascii").decode("punycode")
        labels.append(label)
    return _compose(".".join(labels)) + colon + port
