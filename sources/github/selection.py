"""What the locator and the options select."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import urlsplit

from api import stamp_of
from memcastle_sdk import InvalidInput, Request, http

_PUBLIC = "github.com"
_URL = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?([^/:]+\.[^/:]+|localhost)(?::\d+(?=/))?[:/]([^?#]*).*")
_PATTERN = re.compile(r"[a-z0-9_*?-]+/(?!\.\.?$)[a-z0-9._*?-]+")
_DEFAULTS = {"metadata": True, "issues": True, "pulls": True, "comments": True}
_DEFAULTS |= {"reviews": False, "releases": False}


@dataclass(frozen=True)
class Selection:
    host: str
    locator: str
    account: str | None
    include: list[str]
    exclude: list[str]
    kinds: frozenset[str]
    labels: frozenset[str]
    topics: frozenset[str]
    after: str
    """Only what was updated later than this is wanted; empty for everything."""

    @classmethod
    def of(cls, request: Request) -> Self:
        host = urlsplit(http.endpoint().base_url).netloc.lower().removeprefix("api.")
        named = [request.locator] if request.locator not in (None, _PUBLIC, host) else []
        owners = [_pattern(word, host) for word in named if word]
        include = _patterns(request.words("include"), owners, host) or owners
        if not include:
            raise InvalidInput(
                "no repository was named",
                "Run `memcastle mine github owner/repo`, or name an owner, or `include=owner/*`.",
            )
        if owners and not owners[0].endswith("/*"):
            include = sorted({*owners, *include})
        kinds = frozenset(kind for kind, default in _DEFAULTS.items() if request.flag(kind, default))
        _check(kinds, request)
        exclude = _patterns(request.words("exclude"), owners, host)
        changed = [f"{kind}={str(kind in kinds).lower()}" for kind, on in _DEFAULTS.items() if (kind in kinds) != on]
        account = [
            *([host] if host != _PUBLIC else []),
            *([f"exclude={','.join(exclude)}"] if exclude else []),
            *changed,
            request.selection("account", "labels", "topics") or "",
        ]
        return cls(
            host,
            ",".join(pattern.removesuffix("/*") for pattern in include),
            " ".join(account).strip() or None,
            include,
            exclude,
            kinds,
            frozenset(label.lower() for label in request.words("labels")),
            frozenset(topic.lower() for topic in request.words("topics")),
            _just_before(request.date("since")),
        )

    @property
    def names_one(self) -> bool:
        return len(self.include) == 1 and not is_wild(self.include[0])

    @property
    def web_urls(self) -> list[str]:
        places = (pattern.removesuffix("/*") for pattern in self.include)
        site = _PUBLIC if _is_tunnel(self.host) else self.host
        return [f"https://{site}/{place}" for place in places if not is_wild(place)]

    def excludes(self, name: str, topics: list[str]) -> bool:
        off_topic = bool(self.topics) and self.topics.isdisjoint(topics)
        return off_topic or any(matches(pattern, name) for pattern in self.exclude)


def is_wild(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def matches(pattern: str, name: str) -> bool:
    # Both have exactly one slash, so no wildcard can cross it.
    return fnmatchcase(name.lower(), pattern)


def _is_tunnel(host: str) -> bool:
    """An endpoint on this machine leads somewhere else, so its name says nothing."""
    return host.partition(":")[0] in ("127.0.0.1", "localhost")


def _patterns(words: list[str], owners: list[str], host: str) -> list[str]:
    """After an owner, a pattern without a slash names that owner's repositories."""
    prefix = owners[0].partition("/")[0] + "/" if owners else ""
    return sorted({_pattern(word if "/" in word else prefix + word, host) for word in words})


def _pattern(word: str, host: str) -> str:
    text = word.strip().lower()
    if url := _URL.fullmatch(text):
        if url[1].removeprefix("www.") != host.partition(":")[0] and not _is_tunnel(host):
            raise InvalidInput(
                f"{url[1]} is not the GitHub server that is configured, which is {host}",
                'For an Enterprise server, put github = "https://HOST/api/v3" under [endpoints].',
            )
        text = "/".join(url[2].removeprefix("orgs/").split("/")[:2])
    text = text.strip("/").removesuffix(".git")
    if not _PATTERN.fullmatch(text := text if "/" in text else f"{text}/*"):
        raise InvalidInput(f"{word!r} names no repository", "Write owner/repo, its URL, or an owner.")
    return text


def _check(kinds: frozenset[str], request: Request) -> None:
    if "reviews" in kinds and "pulls" not in kinds:
        raise InvalidInput("reviews=true needs pull requests", "Leave out pulls=false.")
    if request.flag("comments") and not kinds & {"issues", "pulls"}:
        raise InvalidInput("comments=true needs issues or pull requests", "Turn one of them on.")


def _just_before(since: datetime | None) -> str:
    return stamp_of(since - timedelta(seconds=1)) if since and since.year > 1970 else ""
