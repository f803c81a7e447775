"""Find the repositories that a selection names."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from cursor import Cursor
from selection import Selection, is_wild, matches

from api import TOKEN_HELP, Object, Unreadable, every, get, get_object, object_in
from memcastle_sdk import STILL_WORKING, Filtered, Item, SignInNeeded, Skip, http


@dataclass(frozen=True)
class Repository:
    id: str
    name: str
    topics: list[str]
    details: Object | None = None
    """As GitHub describes it; `None` if that has not changed since it was filed."""
    asked_as: str = ""
    etag: str = ""


def find(selection: Selection, cursor: Cursor) -> Generator[Item, None, list[Repository]]:
    found: dict[str, Repository] = {}
    for pattern in selection.include:
        try:
            matching = list(_listed(pattern)) if is_wild(pattern) else [_named(pattern, cursor)]
        except Unreadable as error:
            if len(selection.include) == 1:
                raise error.about(pattern.removesuffix("/*")) from None
            yield Skip(pattern, "repository cannot be read", str(error))
        else:
            found |= {repository.id: repository for repository in matching}
            yield STILL_WORKING
    chosen = [each for each in found.values() if not selection.excludes(each.name, each.topics)]
    yield Filtered(len(found) - len(chosen))
    return sorted(chosen, key=lambda repository: repository.name.lower())


def _named(name: str, cursor: Cursor) -> Repository:
    etag, *known = cursor.known.get(name, [""])
    if (reply := get(f"/repos/{name}", etag=etag)) is None:
        return Repository(*known)
    return _described(object_in(reply), name, reply.headers.get("etag", ""))


def _described(details: Object, asked_as: str = "", etag: str = "") -> Repository:
    name = details.get("full_name") or asked_as
    return Repository(str(details["id"]), name, details.get("topics") or [], details, asked_as, etag)


def _listed(pattern: str) -> Iterator[Repository]:
    for details in _owned_by(pattern.partition("/")[0]):
        if "id" in details and matches(pattern, details.get("full_name") or ""):
            yield _described(details)


def _owned_by(owner: str) -> list[Object]:
    signed_in = http.endpoint().signed_in
    if is_wild(owner):
        if not signed_in:
            raise SignInNeeded("a wildcard owner means all that you can see, which needs a token", TOKEN_HELP)
        return list(every("/user/repos"))
    try:
        return list(every(f"/orgs/{owner}/repos"))
    except Unreadable as error:
        if error.status != 404:
            raise
    # A user's own list is the only one that has their private repositories.
    if signed_in and _login() == owner:
        return list(every("/user/repos", {"affiliation": "owner"}))
    return list(every(f"/users/{owner}/repos"))


def _login() -> str:
    try:
        return str(get_object("/user").get("login")).lower()
    except Unreadable:
        return ""  # An app's token belongs to no user.
