"""Keep a repository's threads whole: every comment filed, under its thread's present title, labels and state.

Most comments come from the repository's own lists, at 100 a request. Those give only what has changed, so a thread
goes into the backlog if its heading has changed, or if it is older than `since`.
"""

from collections.abc import Generator, Iterator

import documents
from backlog import Backlog
from lists import Lists, Reader
from progress import ListPosition
from selection import Selection
from stamps import read_stamp, updated
from threads import Heading, Threads

from api import Object, Unreadable, get
from memcastle_sdk import Filtered, Item, Raw, Skip, log

# The repository's own list of each kind of comment that has one: what the user would call it, and its path.
_LISTS = {"comment": ("comments", "/issues/comments"), "review-comment": ("review comments", "/pulls/comments")}
_THREADS_PER_PAGE = 20  # A guess at how many threads fill a page of comments.
_SMALL_BACKLOG = 10  # Up to so many threads are fetched singly, however few the repository has.


class Discussions:
    """Files the threads of one repository as they are met, and then their comments and reviews."""

    def __init__(self, lists: Lists, selection: Selection) -> None:
        self._lists = lists
        self._selection = selection
        self._progress = lists.progress
        self._kinds = selection.comment_kinds
        # A list of comments cannot be narrowed to some labels, so with those, all go thread by thread.
        self._listed_kinds = [] if selection.labels else [kind for kind in self._kinds if kind in _LISTS]
        self._threads = Threads(lists.repository.id)
        self._backlog = Backlog(lists, self._file_comment)
        self._asked_for: set[int] = set()
        self._can_fetch_threads = True

    def handle_thread(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        """Yield an issue or a pull request from a list, and note which of its comments must be fetched for it."""
        if not self._is_selected(raw):
            yield Filtered()
            return
        # A scan rereads from a little before its position, and the comments of those threads are seen to.
        yield from self._file_thread(item, raw, is_new=updated(item) >= position.done)
        for kind in self._kinds:
            if self._backlog.is_full(kind):
                self._rewind_if_cheaper(kind)
                yield from self._backlog.work_off(kind)

    def _is_selected(self, thread: Raw) -> bool:
        facts = thread.metadata
        return self._selection.selects_thread(facts["kind"], facts["labels"]) and not self._is_old(thread)

    def _is_old(self, raw: Raw) -> bool:
        return bool(raw.updated_at) and str(raw.updated_at) <= self._progress.floor

    def _file_thread(self, item: Object, raw: Raw, *, is_new: bool) -> Iterator[Item]:
        """Yield a thread and, if its change `is_new`, put it into the backlog for each kind that needs it."""
        number = raw.metadata["number"]
        heading = self._threads.meet(raw)
        self._progress.highest_number = max(self._progress.highest_number, number)
        yield raw
        for kind in self._kinds:
            if is_new and self._may_have(kind, item, raw) and not self._list_suffices(kind, item, heading):
                self._backlog.add(kind, number)

    def _may_have(self, kind: str, item: Object, thread: Raw) -> bool:
        """Return whether a thread may have comments of this kind or, in a full run, may have had some."""
        if kind == "comment":
            return item.get("comments") != 0 or self._lists.full
        return bool(thread.metadata["kind"] == "pull")

    def _list_suffices(self, kind: str, thread: Object, heading: Heading) -> bool:
        """Return whether the repository's own list will bring all of a thread's comments that need filing."""
        if kind not in self._listed_kinds:
            return False
        position = self._position(kind)
        if not position.since and not position.etag:
            return True  # It will be read from its beginning.
        floor = self._progress.floor
        if floor and read_stamp(thread.get("created_at")) <= floor:
            return False
        comments = self._threads.filed_comments(kind, int(thread["number"]))
        return all(comment.state.endswith(heading.digest) for comment in comments)

    def _position(self, kind: str) -> ListPosition:
        resource, _ = _LISTS[kind]
        return self._progress.position(resource)

    def _rewind_if_cheaper(self, kind: str) -> None:
        """Swap a backlog for reading the repository's whole list again, if that takes fewer requests."""
        numbers = self._backlog.numbers(kind)
        is_failing = _by_thread(kind) in self._progress.lists
        if not numbers or kind not in self._listed_kinds or is_failing:
            return
        position = self._position(kind)
        pages = max(_SMALL_BACKLOG, self._progress.highest_number // _THREADS_PER_PAGE)
        if not position.since or len(numbers) > pages:
            position.since = ""
            position.etag = ""
            numbers.clear()

    def sync_comments(self, read_threads: Reader) -> Iterator[Item]:
        """Yield the comments and reviews that are new or outdated. `read_threads` is for when a list of them fails."""
        for kind in self._listed_kinds:
            resource, path = _LISTS[kind]
            self._rewind_if_cheaper(kind)
            try:
                yield from self._lists.sync(resource, kind, self._lists.scanner(path), self._handle_listed)
            except Unreadable as error:
                if error.is_turned_off:
                    yield Skip(self._lists.repository.name, f"{resource} cannot be read", str(error))
                elif error.is_server_error:
                    log.warning(f"{self._lists.repository.name}: reading {resource} thread by thread. {error}")
                    yield from self._queue_threads(kind, read_threads)
                else:
                    raise
            else:
                self._progress.lists.pop(_by_thread(kind), None)
        for kind in self._kinds:
            yield from self._backlog.work_off(kind)

    def _queue_threads(self, kind: str, read_threads: Reader) -> Iterator[Item]:
        """Put into the backlog each thread that has changed since a failing list was last read.

        That list keeps its position, since only it shows the edits that do not touch their thread.
        """

        def queue(item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
            if self._is_selected(raw) and self._may_have(kind, item, raw) and updated(item) >= position.done:
                self._backlog.add(kind, raw.metadata["number"])
            if self._backlog.is_full(kind):
                yield from self._backlog.work_off(kind)

        position = self._progress.position(_by_thread(kind))
        if position.since < self._position(kind).since:
            position.since = self._position(kind).since
            position.etag = ""
        yield from self._lists.sync(_by_thread(kind), "thread", read_threads, queue, prunes=False)

    def _handle_listed(self, item: Object, raw: Raw, position: ListPosition) -> Iterator[Item]:
        """Yield a comment from the repository's own list, if it or its thread is selected."""
        is_selected = raw.metadata["thread"] in self._selection.thread_kinds
        if is_selected and self._is_old(raw):
            is_selected = yield from self._has_changed_lately(raw.metadata["number"])
        if is_selected:
            yield from self._file_comment(item, raw)
        else:
            yield Filtered()

    def _has_changed_lately(self, number: int) -> Generator[Item, None, bool]:
        """Return whether `since` selects a thread. Each that it does has been met, so few need a request."""
        heading = self._threads.heading(number)
        if heading is None and self._threads.is_filed(number):
            heading = yield from self._fetch_heading(number)
        return heading is not None and heading.updated > self._progress.floor

    def _file_comment(self, item: Object, raw: Raw) -> Iterator[Item]:
        """Yield a comment or a review with its thread's heading, unless it is unpublished."""
        if item.get("state") == "PENDING":
            yield Skip(raw.metadata.get("url") or raw.id, "unpublished draft")
            return
        if item.get("state") == "COMMENTED" and not raw.body:
            return  # Such a review only wraps inline comments.
        number = raw.metadata["number"]
        heading = self._threads.heading(number)
        if heading is None:
            heading = yield from self._fetch_heading(number)
        yield documents.under_heading(raw, heading) if heading else raw

    def _fetch_heading(self, number: int) -> Generator[Item, None, Heading | None]:
        """Fetch a thread that `filed` cannot tell of, and file it too. Return `None` if GitHub does not give it."""
        if number in self._asked_for or not self._can_fetch_threads:
            return None
        self._asked_for.add(number)
        try:
            reply = get(f"{self._lists.path}/issues/{number}")
        except Unreadable as error:
            self._can_fetch_threads = error.status in (404, 410)
            return None
        item = reply.json() if reply else None
        if not isinstance(item, dict) or item.get("number") != number:  # It has moved to another repository.
            return None
        raw = self._lists.raw_or_skip("thread", item)
        if isinstance(raw, Skip):
            return None
        yield from self._file_thread(item, raw, is_new=not self._threads.is_filed(number))
        return self._threads.heading(number)


def _by_thread(kind: str) -> str:
    """Return the name of the position in the list of threads that stands in for a failing list of comments."""
    return f"{kind}s by thread"
