"""Walk the repositories that a selection names, a page of them at a time, from where the cursor stands."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cursor import Cursor
from paging import Pager
from selection import Selection, is_wild, matches

from api import TOKEN_HELP, Object, Unreadable, get, object_in, objects_in
from memcastle_sdk import Filtered, Item, Position, SignInNeeded, Skip, filed, http, log

_SIGNED_OUT_REQUESTS = 60  # An hour.
_REQUESTS_PER_REPOSITORY = 3  # At the least, even if nothing has changed.
_THREADS_PER_REQUEST = 25  # A page of threads brings about three of comments.

# A new repository comes last, and so shifts no page.
_OLDEST_FIRST = {"sort": "created", "direction": "asc"}
# The path and the parameters of each list of repositories, by the name that the cursor knows it by.
_LISTINGS: dict[str, tuple[str, dict[str, str]]] = {
    "organisation": ("/orgs/{owner}/repos", _OLDEST_FIRST),
    "public": ("/users/{owner}/repos", _OLDEST_FIRST),
    "private": ("/user/repos", {"visibility": "private", "affiliation": "owner,collaborator", **_OLDEST_FIRST}),
    "visible": ("/user/repos", _OLDEST_FIRST),
    "installation": ("/installation/repositories", {}),
}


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

    def remembered(self) -> Position:
        """Return the item that lets a later run ask whether the repository's details have changed."""
        return Position(self.asked_as, json.dumps([self.etag, self.id, self.name]))


class Round:
    """One round of the selected repositories. It moves the cursor, and has `sync` read each that is not in `seen`."""

    def __init__(
        self, selection: Selection, cursor: Cursor, sync: Callable[[Repository, Cursor], Iterator[Item]], seen: set[str]
    ) -> None:
        self._selection = selection
        self._cursor = cursor
        self._sync = sync
        self._seen = seen
        self._signed_in = http.endpoint().signed_in
        self._total: int | None = None  # The round's repositories, once that is known.
        self._has_match = False

    def items(self) -> Iterator[Item]:
        """Yield the rest of the round. A pattern that cannot be read is a skip or, as the only one, ends the run."""
        cursor = self._cursor
        patterns = self._selection.include
        if len(patterns) > 1 and not any(map(is_wild, patterns)):
            self._total = len(patterns)
        self._warn_if_token_needed((len(patterns) - cursor.pattern) * (1 + _REQUESTS_PER_REPOSITORY))
        for pattern in patterns[cursor.pattern :]:
            try:
                yield from self._sync_matching(pattern) if is_wild(pattern) else self._sync_named(pattern)
            except Unreadable as error:
                if len(patterns) > 1:
                    yield Skip(pattern, "repository cannot be read", str(error))
                else:
                    if not error.is_server_error:  # The saved page may be the cause.
                        yield Cursor(cursor.after).checkpoint()
                    raise error.as_fatal(pattern.removesuffix("/*")) from None
            cursor.pattern += 1
            cursor.move_to("")
            yield cursor.checkpoint()

    def _sync_named(self, name: str) -> Iterator[Item]:
        """Read one repository, whose id and present name are taken from the last run if its ETag has not changed."""
        remembered = filed.positions([name]).get(name)
        etag, id, present_name = json.loads(remembered) if remembered else ("", "", "")
        reply = get(f"/repos/{name}", etag=etag)
        if reply is None:
            yield from self._sync_one(Repository(id, present_name, topics=[]))
            return
        repository = _from_details(object_in(reply), asked_as=name, etag=reply.headers.get("etag", ""))
        self._warn_if_token_needed(self._requests_for(repository), reply)
        yield from self._sync_unless_excluded(repository)

    def _sync_matching(self, pattern: str) -> Iterator[Item]:
        """Read the repositories that match a pattern with a wildcard, from each list that may have some."""
        cursor = self._cursor
        owner = pattern.partition("/")[0]
        if is_wild(owner) and not self._signed_in:
            raise SignInNeeded("a wildcard owner means all that you can see, which needs a token", TOKEN_HELP)
        if not cursor.listing:
            cursor.move_to("visible" if is_wild(owner) else "organisation")
        self._has_match = False
        unknown_owner = None
        while cursor.listing:
            try:
                yield from self._sync_listing(pattern, owner)
            except Unreadable as error:
                if cursor.listing == "public":
                    unknown_owner = error
                cursor.move_to(self._listing_instead(error, owner))
            else:
                # A user's public list lacks their private repositories, even those that the token may read.
                cursor.move_to("private" if cursor.listing == "public" and self._signed_in else "")
        if unknown_owner and not self._has_match:
            raise unknown_owner

    def _listing_instead(self, error: Unreadable, owner: str) -> str:
        """Return the list to read in place of one that GitHub refused, or none to go on without. Or else raise."""
        match self._cursor.listing, error.status:
            case "organisation", 404:
                return "public"
            case "public", 404 if self._signed_in:
                return "private"
            case "private" | "visible", 403 | 404:  # An app's token belongs to no user.
                return "installation"
            case "installation", 403 | 404 if not is_wild(owner):
                log.warning(f"the token may not list private repositories, so only {owner}'s public ones were read")
                return ""
        raise error

    def _sync_listing(self, pattern: str, owner: str) -> Iterator[Item]:
        """Read the matching repositories of the cursor's list, from its page on."""
        cursor = self._cursor
        path, params = _LISTINGS[cursor.listing]
        pager = Pager()
        first = pager.follow(cursor.page) if cursor.page else pager.first(path.format(owner=owner), params)
        for reply in pager.pages_from(first):
            listed = objects_in(reply, under="repositories")
            matching = [_from_details(details) for details in listed if _is_match(pattern, details)]
            self._has_match |= bool(matching)
            unread = [repository for repository in matching if repository.id not in cursor.finished_on_page]
            self._plan_for(unread, reply)
            for repository in unread:
                yield from self._sync_unless_excluded(repository)
                cursor.finished_on_page.append(repository.id)
                yield cursor.checkpoint()
            if reply.next_url:
                cursor.move_to(cursor.listing, reply.next_url)
                yield cursor.checkpoint()

    def _plan_for(self, unread: list[Repository], page: http.Response) -> None:
        """Work out from a page of repositories how many the round has, and whether it needs a token."""
        excludes = self._selection.excludes
        wanted = [repository for repository in unread if not excludes(repository.name, repository.topics)]
        if len(self._selection.include) == 1 and not page.next_url:
            new = [repository for repository in wanted if repository.id not in self._seen]
            self._total = self._cursor.finished + len(new)
        self._warn_if_token_needed(sum(map(self._requests_for, wanted)), page)

    def _sync_unless_excluded(self, repository: Repository) -> Iterator[Item]:
        if not self._selection.excludes(repository.name, repository.topics):
            yield from self._sync_one(repository)
        elif repository.id not in self._seen:
            self._seen.add(repository.id)
            yield Filtered()

    def _sync_one(self, repository: Repository) -> Iterator[Item]:
        if repository.id in self._seen:
            return
        self._seen.add(repository.id)
        log.progress(self._cursor.finished, self._total, repository.name)
        try:
            yield from self._sync(repository, self._cursor)
        except Unreadable as error:
            if self._selection.names_one:
                raise error.as_fatal(repository.name) from None
            yield Skip(repository.name, "repository cannot be read", str(error))
        self._cursor.finished += 1

    def _requests_for(self, repository: Repository) -> int:
        """Return a low estimate of the requests that a repository takes. GitHub counts only its open threads."""
        open_threads = (repository.details or {}).get("open_issues_count")
        is_read_whole = not self._signed_in and not self._selection.after and not filed.positions([repository.id])
        if isinstance(open_threads, int) and is_read_whole:
            return _REQUESTS_PER_REPOSITORY + open_threads // _THREADS_PER_REQUEST
        return _REQUESTS_PER_REPOSITORY

    def _warn_if_token_needed(self, requests: int, last_reply: http.Response | None = None) -> None:
        """Warn someone who is signed out that so many more requests will meet the rate limit."""
        header = last_reply.headers.get("x-ratelimit-remaining", "") if last_reply else ""
        remaining = int(header) if header.isdecimal() else _SIGNED_OUT_REQUESTS
        if not self._signed_in and requests > remaining:
            log.warning(
                f"this needs a token to finish without waiting: GitHub allows {_SIGNED_OUT_REQUESTS} requests an hour "
                f"without one. If the run stops, the next goes on from there. {TOKEN_HELP}"
            )


def _is_match(pattern: str, details: Object) -> bool:
    name = details.get("full_name")
    return "id" in details and isinstance(name, str) and matches(pattern, name)


def _from_details(details: Object, asked_as: str = "", etag: str = "") -> Repository:
    topics = details.get("topics")
    return Repository(
        id=str(details["id"]),
        name=str(details.get("full_name") or asked_as),
        topics=list(map(str, topics)) if isinstance(topics, list) else [],
        details=details,
        asked_as=asked_as,
        etag=etag,
    )
