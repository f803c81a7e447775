"""Find the repositories that a selection names."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from cursor import Cursor
from selection import Selection, is_wild, matches

from api import TOKEN_HELP, Object, Unreadable, all_objects, get, get_object, object_in
from memcastle_sdk import STILL_WORKING, Filtered, Item, SignInNeeded, Skip, http


@dataclass(frozen=True)
class Repository:
    """A repository to mine. Its `name` is `owner/repo` as it is now, and its `id` survives a rename."""

    id: str
    name: str
    topics: list[str]
    details: Object | None = None
    """As GitHub describes it; `None` if that has not changed since it was filed."""
    asked_as: str = ""
    """The name under which it was fetched, if it did not come from a list."""
    etag: str = ""


def find(selection: Selection, cursor: Cursor) -> Generator[Item, None, list[Repository]]:
    """Return the selected repositories, sorted by name.

    A pattern that cannot be read yields a skip or, if it is the only one, ends the run.
    """
    found: dict[str, Repository] = {}
    for pattern in selection.include:
        try:
            matching = list(_matching(pattern)) if is_wild(pattern) else [_fetch(pattern, cursor)]
        except Unreadable as error:
            if len(selection.include) == 1:
                raise error.as_fatal(pattern.removesuffix("/*")) from None
            yield Skip(pattern, "repository cannot be read", str(error))
        else:
            found |= {repository.id: repository for repository in matching}
            yield STILL_WORKING
    chosen = [repository for repository in found.values() if not selection.excludes(repository.name, repository.topics)]
    yield Filtered(len(found) - len(chosen))
    return sorted(chosen, key=lambda repository: repository.name.lower())


def _fetch(name: str, cursor: Cursor) -> Repository:
    """Fetch one repository, or take it from the cursor if its ETag has not changed."""
    etag, *known = cursor.known.get(name, [""])
    reply = get(f"/repos/{name}", etag=etag)
    if reply is None:
        id, present_name, topics = known
        return Repository(id, present_name, topics)
    return _from_details(object_in(reply), asked_as=name, etag=reply.headers.get("etag", ""))


def _from_details(details: Object, asked_as: str = "", etag: str = "") -> Repository:
    return Repository(
        id=str(details["id"]),
        name=details.get("full_name") or asked_as,
        topics=details.get("topics") or [],
        details=details,
        asked_as=asked_as,
        etag=etag,
    )


def _matching(pattern: str) -> Iterator[Repository]:
    owner = pattern.partition("/")[0]
    for details in _owned_by(owner):
        if "id" in details and matches(pattern, details.get("full_name") or ""):
            yield _from_details(details)


def _owned_by(owner: str) -> list[Object]:
    """List the repositories of an organisation or a user or, for a wildcard, all that the token can see."""
    signed_in = http.endpoint().signed_in
    if is_wild(owner):
        if not signed_in:
            raise SignInNeeded("a wildcard owner means all that you can see, which needs a token", TOKEN_HELP)
        return list(all_objects("/user/repos"))
    try:
        return list(all_objects(f"/orgs/{owner}/repos"))
    except Unreadable as error:
        if error.status != 404:
            raise
    # A user's own list is the only one that has their private repositories.
    if signed_in and _login() == owner:
        return list(all_objects("/user/repos", {"affiliation": "owner"}))
    return list(all_objects(f"/users/{owner}/repos"))


def _login() -> str:
    """Return the login of the user whose token this is, in lower case."""
    try:
        return str(get_object("/user").get("login")).lower()
    except Unreadable:
        return ""  # An app's token belongs to no user.
