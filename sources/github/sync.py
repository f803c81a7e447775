"""Bring one repository up to date."""

from collections.abc import Callable, Generator, Iterable, Iterator

import documents
from cursor import Cursor, ListPosition
from repositories import Repository
from scanning import Scan, newest_first, unsorted
from selection import Selection

from api import Object, Unreadable, all_objects, updated
from memcastle_sdk import STILL_WORKING, Filtered, Item, Raw, Removed, Skip, filed

# Reads a list from a position on, as those in `scanning` do.
_Reader = Callable[[ListPosition], Iterable[Object | None]]
# Yields what is to be filed for one item of a list.
_Handler = Callable[[Object, Raw, ListPosition], Iterator[Item]]

_TURNED_OFF = (403, 404, 410)  # The statuses of a list that the repository has turned off, or the token may not read.


class RepositorySync:
    """Reads the selected lists of one repository, each from its position in the cursor.

    A thread is an issue or a pull request. Deletions show only in a full run.
    """

    def __init__(self, repository: Repository, selection: Selection, cursor: Cursor, full: bool) -> None:
        self._repository = repository
        self._selection = selection
        self._cursor = cursor
        self._full = full
        self._path = f"/repos/{repository.name}"
        wanted = selection.kinds
        self._thread_kinds = {kind for kind in ("issue", "pull") if f"{kind}s" in wanted}
        self._wants_comments = "comments" in wanted and bool(self._thread_kinds)
        self._wants_review_comments = "pulls" in wanted and ("comments" in wanted or "reviews" in wanted)

    def items(self) -> Iterator[Item]:
        """Yield all that is new in the repository, with checkpoints along the way."""
        yield from self._sync_metadata()
        if self._thread_kinds:
            yield from self._sync_threads()
        # A comment does not carry its thread's labels, so with those, comments go thread by thread.
        if self._wants_comments and not self._selection.labels:
            yield from self._sync_optional_list("comments", "comment", self._scanner("/issues/comments"))
        if self._wants_review_comments and not self._selection.labels:
            yield from self._sync_optional_list("review comments", "review-comment", self._scanner("/pulls/comments"))
        if "releases" in self._selection.kinds:
            yield from self._sync_optional_list("releases", "release", self._read_releases)

    def _sync_metadata(self) -> Iterator[Item]:
        """Yield the repository's own document, and keep its ETag unless `since` left that document out."""
        repository = self._repository
        if repository.details and "metadata" in self._selection.kinds:
            updated_at = updated(repository.details)
            if updated_at and updated_at <= self._selection.after:
                yield Filtered()
                return
            yield self._raw_or_skip("repository", repository.details)
        if repository.etag:
            known = [repository.etag, repository.id, repository.name, repository.topics]
            self._cursor.known[repository.asked_as] = known
        yield self._cursor.checkpoint()

    def _sync_threads(self) -> Iterator[Item]:
        """Yield the issues and pull requests.

        The list of issues has the pull requests too, unless issues are off or closed to the token.
        """
        issues_error = None
        try:
            yield from self._sync_list("issues", "thread", self._scanner("/issues", state="all"), self._handle_thread)
        except Unreadable as error:
            if error.status not in _TURNED_OFF:
                raise
            issues_error = error
        # Pull requests come in the list of issues. Their own is read if that failed, or has never yielded an item.
        if "pull" in self._thread_kinds and (issues_error or not self._position("issues").done):
            try:
                yield from self._sync_list("pulls", "pull", self._read_pulls, self._handle_thread)
            except Unreadable as error:
                if issues_error or error.status not in _TURNED_OFF:
                    raise
        if issues_error and "issue" in self._thread_kinds:
            yield Skip(self._repository.name, "issues cannot be read", str(issues_error))

    def _sync_optional_list(self, resource: str, kind: str, read: _Reader) -> Iterator[Item]:
        """Yield what is new in a list, or a skip if it is turned off."""
        try:
            yield from self._sync_list(resource, kind, read, self._handle_plain)
        except Unreadable as error:
            if error.status not in _TURNED_OFF:
                raise
            yield Skip(self._repository.name, f"{resource} cannot be read", str(error))

    def _scanner(self, path: str, **params: str) -> _Reader:
        return lambda position: Scan(self._path + path, params, position)

    def _read_pulls(self, position: ListPosition) -> Iterable[Object | None]:
        return newest_first(f"{self._path}/pulls", position)

    def _read_releases(self, position: ListPosition) -> Iterable[Object | None]:
        return unsorted(f"{self._path}/releases", position)

    def _position(self, resource: str) -> ListPosition:
        return self._cursor.position(self._repository.id, self._repository.name, resource, self._selection.after)

    def _sync_list(self, resource: str, kind: str, read: _Reader, handle: _Handler) -> Iterator[Item]:
        """Yield what is new in a list and, in a full run, what has gone. `resource` is the list's key in the cursor."""
        position = self._position(resource)
        listed_ids = set()
        reader = read(position)
        for item in reader:
            if item is None:
                yield self._cursor.checkpoint()
                continue
            raw = self._raw_or_skip(kind, item)
            if isinstance(raw, Skip):
                yield raw
                continue
            listed_ids.add(raw.id)
            updated_at = updated(item)
            if updated_at and updated_at <= position.floor:
                yield Filtered()
            else:
                yield from handle(item, raw, position)
        if not self._full:
            return
        filed_kinds = ("issue", "pull") if kind == "thread" else (kind,)
        missing: set[str] = set()
        for filed_kind in filed_kinds:
            missing.update(self._filed_ids(f"{filed_kind}/", position.floor))
        missing -= listed_ids
        went_by_page_number = not isinstance(reader, Scan) or reader.followed_link
        if missing and went_by_page_number:
            # A deletion during the scan shifts pages unseen. What is missing twice is really gone.
            listed_again = yield from self._list_ids(kind, read, position.floor)
            missing -= listed_again
        if kind in ("thread", "pull"):
            missing |= self._filed_in_threads(missing)
        yield from map(Removed, sorted(missing))

    def _list_ids(self, kind: str, read: _Reader, floor: str) -> Generator[Item, None, set[str]]:
        """Return the ids of all that a list has from `floor` on, without moving the cursor."""
        ids = set()
        for item in read(ListPosition(floor=floor, since=floor)):
            if item is None:
                yield STILL_WORKING
                continue
            raw = self._raw_or_skip(kind, item)
            if isinstance(raw, Raw):
                ids.add(raw.id)
        return ids

    def _filed_ids(self, prefix: str, floor: str = "") -> Iterator[str]:
        """Return the ids of the filed documents that a list from `floor` on must have.

        A record's `state` holds its item's `updated_at`.
        """
        records = filed.scan(f"{self._repository.id}/{prefix}")
        return (record.id for record in records if not floor or record.state > floor)

    def _filed_in_threads(self, thread_ids: set[str]) -> set[str]:
        """Return the ids of the filed comments and reviews of these threads."""
        ids: set[str] = set()
        for thread_id in thread_ids:
            number = thread_id.rpartition("/")[2]
            for kind in documents.IN_A_THREAD:
                ids.update(self._filed_ids(f"{kind}/{number}/"))
        return ids

    def _handle_plain(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        """Yield a comment, a review or a release, unless it is unpublished or its kind of thread is not wanted."""
        if raw.metadata["kind"] == "comment" and documents.thread_kind(item) not in self._thread_kinds:
            yield Filtered()
        elif item.get("draft") or item.get("state") == "PENDING":
            yield Skip(raw.metadata.get("url") or raw.id, "unpublished draft")
        elif raw.body or item.get("state") != "COMMENTED":
            # A COMMENTED review with no body is left out: it only wraps inline comments.
            yield raw

    def _handle_thread(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        """Yield an issue or a pull request, and then whatever must be fetched thread by thread."""
        kind = raw.metadata["kind"]
        labels = self._selection.labels
        if kind not in self._thread_kinds or (labels and labels.isdisjoint(map(str.lower, raw.metadata["labels"]))):
            yield Filtered()
            return
        yield raw
        if updated(item) < position.done:
            # A scan rereads from a little before its position, and this one's comments and reviews are filed.
            return
        number = raw.metadata["number"]
        if labels and self._wants_comments:
            yield from self._sync_in_thread("comment", f"/issues/{number}/comments", number, position)
        if kind == "pull" and labels and self._wants_review_comments:
            yield from self._sync_in_thread("review-comment", f"/pulls/{number}/comments", number, position)
        if kind == "pull" and "reviews" in self._selection.kinds:
            yield from self._sync_in_thread("review", f"/pulls/{number}/reviews", number, position)

    def _sync_in_thread(self, kind: str, path: str, number: int, position: ListPosition) -> Iterator[Item]:
        """Yield all of one thread's comments or reviews and, in a full run, those that have gone."""
        try:
            items = list(all_objects(self._path + path))
        except Unreadable as error:
            if error.status not in (404, 410):
                raise
            yield Skip(f"{self._repository.name}#{number}", f"{kind}s cannot be read", str(error))
            return
        missing = set(self._filed_ids(f"{kind}/{number}/")) if self._full else set()
        for item in items:
            raw = self._raw_or_skip(kind, item, number)
            if isinstance(raw, Skip):
                yield raw
            else:
                missing.discard(raw.id)
                yield from self._handle_plain(item, raw, position)
        yield from map(Removed, sorted(missing))
        yield self._cursor.checkpoint()

    def _raw_or_skip(self, kind: str, item: Object, number: int | None = None) -> Raw | Skip:
        try:
            return documents.raw(self._repository, kind, item, number)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            return Skip(self._repository.name, f"malformed {kind}", repr(error))
