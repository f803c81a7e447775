"""Bring one repository up to date."""

from collections.abc import Callable, Iterable, Iterator

import documents
from cursor import Cursor, ListPosition
from repositories import Repository
from scanning import Scan, newest_first, unsorted
from selection import Selection

from api import Object, Unreadable, every, updated
from memcastle_sdk import STILL_WORKING, Filtered, Item, Raw, Removed, Skip, filed

_Reader = Callable[[ListPosition], Iterable[Object | None]]
_Handler = Callable[[Object, Raw, ListPosition], Iterator[Item]]
_TURNED_OFF = (403, 404, 410)


class RepositorySync:
    def __init__(self, repository: Repository, selection: Selection, cursor: Cursor, full: bool) -> None:
        self._repository = repository
        self._selection = selection
        self._cursor = cursor
        self._full = full
        self._path = f"/repos/{repository.name}"
        wanted = selection.kinds
        self._threads = {kind for kind in ("issue", "pull") if f"{kind}s" in wanted}
        self._comments = "comments" in wanted and bool(self._threads)
        self._inline = "pulls" in wanted and bool(wanted & {"comments", "reviews"})

    def items(self) -> Iterator[Item]:
        yield from self._metadata()
        if self._threads:
            yield from self._issues_and_pulls()
        # A comment does not carry its thread's labels, so with those, comments go thread by thread.
        if self._comments and not self._selection.labels:
            yield from self._optional("comments", "comment", self._scan("/issues/comments"))
        if self._inline and not self._selection.labels:
            yield from self._optional("review comments", "review-comment", self._scan("/pulls/comments"))
        if "releases" in self._selection.kinds:
            yield from self._optional("releases", "release", lambda at: unsorted(f"{self._path}/releases", at))

    def _metadata(self) -> Iterator[Item]:
        repository = self._repository
        if repository.details and "metadata" in self._selection.kinds:
            if "" < updated(repository.details) <= self._selection.after:
                yield Filtered()
                return
            yield self._raw("repository", repository.details)
        if repository.etag:
            known = [repository.etag, repository.id, repository.name, repository.topics]
            self._cursor.known[repository.asked_as] = known
        yield self._cursor.checkpoint()

    def _issues_and_pulls(self) -> Iterator[Item]:
        """The list of issues has the pull requests too, unless issues are off or closed to the token."""
        refusal = None
        try:
            yield from self._list("issues", "thread", self._scan("/issues", state="all"), self._thread)
        except Unreadable as error:
            if error.status not in _TURNED_OFF:
                raise
            refusal = error
        if "pull" in self._threads and (refusal or not self._position("issues").done):
            try:
                yield from self._list("pulls", "pull", lambda at: newest_first(f"{self._path}/pulls", at), self._thread)
            except Unreadable as error:
                if refusal or error.status not in _TURNED_OFF:
                    raise
        if refusal and "issue" in self._threads:
            yield Skip(self._repository.name, "issues cannot be read", str(refusal))

    def _optional(self, resource: str, kind: str, read: _Reader) -> Iterator[Item]:
        try:
            yield from self._list(resource, kind, read, self._plain)
        except Unreadable as error:
            if error.status not in _TURNED_OFF:
                raise
            yield Skip(self._repository.name, f"{resource} cannot be read", str(error))

    def _scan(self, path: str, **params: str) -> _Reader:
        return lambda position: Scan(self._path + path, params, position)

    def _position(self, resource: str) -> ListPosition:
        return self._cursor.position(self._repository.id, self._repository.name, resource, self._selection.after)

    def _list(self, resource: str, kind: str, read: _Reader, handle: _Handler) -> Iterator[Item]:
        position, listed = self._position(resource), set()
        for item in (reader := read(position)):
            if item is None:
                yield self._cursor.checkpoint()
            elif isinstance(raw := self._raw(kind, item), Skip):
                yield raw
            else:
                listed.add(raw.id)
                yield from ([Filtered()] if "" < updated(item) <= position.floor else handle(item, raw, position))
        if not self._full:
            return
        kinds = ("issue/", "pull/") if kind == "thread" else (f"{kind}/",)
        missing = {id for each in kinds for id in self._filed(each, position.floor)} - listed
        if missing and getattr(reader, "followed_link", True):
            # A deletion during the scan shifts pages unseen. What is missing twice is really gone.
            for item in read(ListPosition(position.floor, position.floor)):
                if item is None:
                    yield STILL_WORKING
                elif isinstance(raw := self._raw(kind, item), Raw):
                    missing.discard(raw.id)
        for number in [id.rpartition("/")[2] for id in missing] if kind in ("thread", "pull") else ():
            missing.update(id for part in documents.IN_A_THREAD for id in self._filed(f"{part}/{number}/", ""))
        yield from map(Removed, sorted(missing))

    def _filed(self, prefix: str, floor: str) -> Iterator[str]:
        """The filed documents that a list from `floor` on must have. Their state is their time."""
        records = filed.scan(f"{self._repository.id}/{prefix}")
        return (record.id for record in records if not floor or record.state > floor)

    def _plain(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        thread = documents.thread_kind(item) if raw.metadata["kind"] == "comment" else None
        if thread and thread not in self._threads:
            yield Filtered()
        elif item.get("draft") or item.get("state") == "PENDING":
            yield Skip(raw.metadata.get("url") or raw.id, "unpublished draft")
        elif raw.body or item.get("state") != "COMMENTED":  # That is only a holder of inline comments.
            yield raw

    def _thread(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        kind, labels = raw.metadata["kind"], self._selection.labels
        if kind not in self._threads or (labels and labels.isdisjoint(map(str.lower, raw.metadata["labels"]))):
            yield Filtered()
            return
        yield raw
        if updated(item) < position.done:
            return
        number = raw.metadata["number"]
        parts = {
            "comment": labels and self._comments and f"/issues/{number}/comments",
            "review-comment": labels and self._inline and kind == "pull" and f"/pulls/{number}/comments",
            "review": kind == "pull" and "reviews" in self._selection.kinds and f"/pulls/{number}/reviews",
        }
        for part, path in parts.items():
            if path:
                yield from self._part_of_thread(part, f"{self._path}{path}", number, position)

    def _part_of_thread(self, kind: str, path: str, number: int, position: ListPosition) -> Iterator[Item]:
        try:
            items = list(every(path))
        except Unreadable as error:
            if error.status not in (404, 410):
                raise
            yield Skip(f"{self._repository.name}#{number}", f"{kind}s cannot be read", str(error))
            return
        missing = set(self._filed(f"{kind}/{number}/", "")) if self._full else set()
        for item in items:
            if isinstance(raw := self._raw(kind, item, number), Skip):
                yield raw
            else:
                missing.discard(raw.id)
                yield from self._plain(item, raw, position)
        yield from map(Removed, sorted(missing))
        yield self._cursor.checkpoint()

    def _raw(self, kind: str, item: Object, number: int | None = None) -> Raw | Skip:
        try:
            return documents.raw(self._repository, kind, item, number)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            return Skip(self._repository.name, f"malformed {kind}", repr(error))
