"""Turn references such as `Fixes #2`, `owner/repo#2` and the URL of an issue into links.

A reference does not say whether it means an issue or a pull request, nor give another repository's id. So a link
names its target as an issue of this repository, or as `owner/repo#2`, and each thread declares those names as its
aliases. The host matches the two, whichever is filed first.
"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from markdown import prose_of

from memcastle_sdk import Link, Raw

_REPOSITORY = r"[a-z0-9_-]{1,100}/[a-z0-9._-]{1,100}"
_REFERENCE = re.compile(
    rf"""
    (?<![a-z0-9])
    (?P<closing> (?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) :? [ \t]{{1,9}} )?
    (?:
        <?https?://(?:www\.)?(?P<host>[^/\s]{{1,260}})/(?P<url_repository>{_REPOSITORY})/(?:issues|pull)/
        | (?<![/._-]) (?: (?P<repository>{_REPOSITORY})\# | gh- )
        | (?<![&\\#]) \#
    )
    (?P<number>[1-9][0-9]{{0,9}})
    (?![a-z0-9])
    | https?://[^\s<>()]+  # Any other URL is passed over whole, since its fragment may look like a reference.
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_MAY_REFER = re.compile(r"(?:#|-|/)[1-9]")


def names_of(thread: Raw) -> list[Link]:
    """Return the aliases of an issue or a pull request: the targets that references to it get."""
    number = thread.metadata["number"]
    names = [_name_from_outside(thread.metadata["repo"], number), _name_from_inside(thread, number)]
    return [Link("alias", name) for name in names if name != thread.id]


def links_from(document: Raw, text: str) -> list[Link]:
    """Return a link to each other thread that a document's text refers to: `closes`, or else `mentions`."""
    if not _MAY_REFER.search(text):
        return []
    kinds: dict[str, str] = {}
    for target, is_closing in _references(document, text):
        if is_closing:
            kinds[target] = "closes"
        else:
            kinds.setdefault(target, "mentions")
    if "number" in document.metadata:
        kinds.pop(_name_from_inside(document, document.metadata["number"]), None)
    return [Link(kind, target) for target, kind in kinds.items()]


def _references(document: Raw, text: str) -> Iterator[tuple[str, bool]]:
    """Yield the target of each reference, and whether a word such as `fixes` comes before it."""
    own_repository = document.metadata["repo"].lower()
    own_host = urlsplit(document.metadata.get("url", "")).netloc.lower()
    for found in _REFERENCE.finditer(prose_of(text)):
        is_on_another_server = found["host"] and found["host"].lower() != own_host
        if not found["number"] or is_on_another_server:
            continue
        number = int(found["number"])
        repository = (found["repository"] or found["url_repository"] or own_repository).lower()
        if repository == own_repository:
            yield _name_from_inside(document, number), bool(found["closing"])
        else:
            yield _name_from_outside(repository, number), bool(found["closing"])


def _name_from_inside(document: Raw, number: int) -> str:
    """Return the id that a thread in a document's own repository has if it is an issue."""
    repository_id = document.id.partition("/")[0]
    return f"{repository_id}/issue/{number}"


def _name_from_outside(repository: str, number: int) -> str:
    return f"{repository.lower()}#{number}"
