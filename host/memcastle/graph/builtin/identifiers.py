"""Find the names that are certain by their form or their source: authors, repositories, issues and handles."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from memcastle.graph.builtin import names, words
from memcastle.graph.builtin.prose import line_around, looks_like_code
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.extraction import OTHER, FoundName, FoundRelation

HANDLE = r"@[A-Za-z][A-Za-z0-9-]{1,38}+(?![\w/(@]|\.\w)"
"""The pattern of a handle. An npm scope, a decorator's call and a file's name go on with other marks."""

_REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9-]{0,38}+/[\w.-]{0,99}\w"
_NUMBER = r"[1-9][0-9]{0,6}+(?![\w-])"
_HANDLE = re.compile(HANDLE)
_SLACK_MENTION = re.compile(rf"@({names.RUN})")
_BEFORE_A_HANDLE = re.compile(r"\b(?:[Tt]hanks,?|[Tt]hanks to|by|[Cc][Cc]:?|[Aa]sk(?:ed)?|[Pp]ing(?:ed)?|told) \Z")
_ISSUE_NUMBER = re.compile(rf"#({_NUMBER})")
_REPOSITORY_BEFORE = re.compile(rf"(?<![\w/.-]){_REPOSITORY}\Z", re.ASCII)
_GITHUB_URL = re.compile(rf"://github\.com/({_REPOSITORY})(?:/(?:issues|pull)/({_NUMBER}))?", re.ASCII)
_SLACK_ID = re.compile(r"[UWB](?=[A-Z]*\d)[A-Z\d]{6,}")

_NOT_OWNERS = words.word_set(
    """
    about advisories apps codespaces en enterprise example features login marketplace my-org myorg notifications org
    orgs owner readme settings site sponsors topics user user-attachments username users you your-org your-username
    yourusername
    """
)
_FILE_SUFFIXES = (".md", ".html", ".txt", ".rst", ".py", ".ts", ".go", ".rs", ".c", ".pdf")
_LOOK_BACK_CHARS = 141  # The longest `owner/repository`, and one more.


def github_names(drawer: Drawer) -> list[FoundName]:
    """Return the author, the repository and the thread of a drawer that was mined from GitHub."""
    metadata = _github_metadata(drawer)
    if not metadata:
        return []
    author = github_author(drawer)
    found = [author] if author else []
    found.append(_repository(metadata["repo"]))
    if "number" in metadata:
        found.append(_issue(metadata["repo"], metadata["number"]))
    return found


def github_relations(drawer: Drawer) -> list[FoundRelation]:
    """Return who owns the repository that a drawer describes. To write in its threads says nothing of anybody."""
    metadata = _github_metadata(drawer)
    if metadata.get("kind") != "repository":
        return []
    owner = FoundName(metadata["repo"].partition("/")[0], OTHER, is_identifier=True)
    return [FoundRelation(owner, "owns", _repository(metadata["repo"]), confidence=1.0)]


def github_repository(drawer: Drawer) -> FoundName | None:
    """Return the repository that a drawer was mined from."""
    metadata = _github_metadata(drawer)
    return _repository(metadata["repo"]) if metadata else None


def describes_a_repository(drawer: Drawer) -> bool:
    """Return whether a drawer is from a repository's own document, and not from one of its threads."""
    return _github_metadata(drawer).get("kind") == "repository"


def github_author(drawer: Drawer) -> FoundName | None:
    """Return who wrote an issue, a pull request, a comment or a release."""
    metadata = _github_metadata(drawer)
    login = metadata.get("author")
    if not isinstance(login, str) or login == "ghost" or metadata.get("kind") == "repository":
        return None
    if login.endswith("[bot]"):
        return FoundName(login.removesuffix("[bot]"), "tool", is_identifier=True)
    return FoundName(login, "person", is_identifier=True)


def references(drawer: Drawer, prose: str) -> Iterator[FoundName]:
    """Yield the repositories and issues that prose refers to. A bare `#7` counts only on GitHub."""
    own_repository = _github_metadata(drawer).get("repo")
    for number in islice(_ISSUE_NUMBER.finditer(prose), limits.BUILT_IN_CANDIDATES):
        start = number.start()
        if _starts_a_word(prose, start):
            if own_repository and not looks_like_code(line_around(prose, start)):
                yield _issue(own_repository, number[1])
            continue
        repository = _REPOSITORY_BEFORE.search(prose, max(0, start - _LOOK_BACK_CHARS), start)
        if repository and _is_repository(repository[0]):
            yield _issue(repository[0], number[1])
    for url in islice(_GITHUB_URL.finditer(prose), limits.BUILT_IN_CANDIDATES):
        name = url[1].removesuffix(".git")
        if _is_repository(name):
            yield _issue(name, url[2]) if url[2] else _repository(name)


def handles(drawer: Drawer, prose: str) -> Iterator[FoundName]:
    """Yield the people that prose mentions with an `@`. Outside GitHub and Slack, a word like "thanks" must lead."""
    source = drawer.source.origin.source if drawer.source.origin else None
    for handle in islice(_HANDLE.finditer(prose), limits.BUILT_IN_CANDIDATES):
        start = handle.start()
        is_expected = source in ("github", "slack") or _BEFORE_A_HANDLE.search(prose, max(0, start - 12), start)
        if not is_expected or not _starts_a_word(prose, start) or looks_like_code(line_around(prose, start)):
            continue
        # The Slack source writes a person's whole name in place of the id.
        mention = _SLACK_MENTION.match(prose, start) if source == "slack" else None
        name = names.name_in(mention[1]) if mention else None
        found = FoundName(name, "person") if name else person_with(handle[0])
        if found:
            yield found


def person_with(handle: str) -> FoundName | None:
    """Return the owner of a handle, or `None` for the like of `@here` and `@property`."""
    login = handle.removeprefix("@")
    if words.is_ordinary(login) or is_slack_id(login) or login.endswith("method"):
        return None
    return FoundName(login, OTHER if login.lower().endswith("bot") else "person", is_identifier=True)


def is_slack_id(name: str) -> bool:
    """Return whether this is the id that stands for somebody whom an export does not name."""
    return _SLACK_ID.fullmatch(name) is not None


def _github_metadata(drawer: Drawer) -> Mapping[str, Any]:
    origin = drawer.source.origin
    if origin and origin.source == "github" and isinstance(origin.metadata.get("repo"), str):
        return origin.metadata
    return {}


def _starts_a_word(prose: str, offset: int) -> bool:
    is_link_target = prose.endswith("](", 0, offset)
    return offset == 0 or (prose[offset - 1] in " \t\n([*" and not is_link_target)


def _is_repository(name: str) -> bool:
    return name.partition("/")[0].lower() not in _NOT_OWNERS and not name.endswith(_FILE_SUFFIXES)


def _repository(name: str) -> FoundName:
    return FoundName(name, "project", is_identifier=True)


def _issue(repository: str, number: object) -> FoundName:
    return FoundName(f"{repository}#{number}", OTHER, is_identifier=True)
