"""The timeline: threads by day, newest first."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from memcastle.model import limits
from memcastle.model.reading import Timeline, TimelineEntry
from memcastle.model.times import local_date, local_minute
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.text import ACCENT, dotted, one_line, plain
from memcastle.tui.views.first_mine import first_mine_rows
from memcastle.tui.views.threads import Opening, ThreadsView
from memcastle.tui.widgets.picker import BLANK_ROW, Row, label_row
from memcastle.wording.threads import size_of

PAGE_THREADS = 40


class TimelineView(ThreadsView):
    """Lists the threads, and fetches older ones as the user nears the end."""

    TITLE = "Timeline"
    LIST_ACTIONS = ("narrow", "go_to_day")
    BINDINGS = [Binding("d", "go_to_day", "Day")]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        super().__init__(castle, own_jobs)
        self._entries: list[TimelineEntry] = []
        self._caption = Static(classes="caption")

    def compose(self) -> ComposeResult:
        yield self._caption
        yield from super().compose()

    async def load_list(self, *, keep_place: bool) -> None:
        self._caption.update(dotted(self.filter_labels(), ACCENT))
        self._caption.display = bool(self.filters)
        wanted = max(len(self._entries) if keep_place else 0, PAGE_THREADS)
        page = await in_thread(self._read_newest, dict(self.filters), wanted, self._chosen_at() if keep_place else None)
        rows = list(timeline_rows(page)) or await in_thread(empty_rows, self.castle, page.notices)
        self._entries = list(page)
        self.next_cursor = page.next_cursor
        self.picker.show(rows, keep_place=keep_place)

    async def load_more(self) -> None:
        read = self.castle.threads.timeline
        page = await in_thread(read, limit=PAGE_THREADS, cursor=self.next_cursor, **self.filters)
        self.picker.extend(list(timeline_rows(page, after=self._entries[-1])))
        self._entries += page
        self.next_cursor = page.next_cursor

    def action_go_to_day(self) -> None:
        hint = "Such as 2026-09-30, yesterday, last month or 90d. Leave it empty to start from now."
        self.ask_for_filter("happened_before", "Only what happened before", hint)

    def _chosen_at(self) -> datetime | None:
        chosen = self.picker.chosen
        times = (entry.matched_at for entry in self._entries if chosen == Opening(entry.drawer))
        return next(times, None)

    def _read_newest(self, filters: Mapping[str, str], wanted: int, chosen_at: datetime | None) -> Timeline:
        """Return so many threads, and a page more if new ones have pushed the chosen thread's time beyond those."""
        read = self.castle.threads.timeline
        entries = read(limit=wanted, cursor=None, **filters)
        while entries.next_cursor and len(entries) < wanted:  # A page has its limit.
            page = read(limit=wanted - len(entries), cursor=entries.next_cursor, **filters)
            entries = Timeline([*entries, *page], page.next_cursor)
        if entries.next_cursor and chosen_at and entries[-1].matched_at > chosen_at:
            page = read(limit=limits.RESULTS, cursor=entries.next_cursor, **filters)
            entries = Timeline([*entries, *page], page.next_cursor)
        return entries


def timeline_rows(entries: Sequence[TimelineEntry], after: TimelineEntry | None = None) -> Iterator[Row]:
    """Yield a row for each thread, under a heading for each day. `after` is the thread above the first."""
    last_day = local_date(after.matched_at) if after else None
    for entry in entries:
        day = local_date(entry.matched_at)
        if day != last_day:
            if last_day:
                yield BLANK_ROW
            yield label_row(Text(_day_name(day), f"bold {ACCENT}"))
        last_day = day
        yield _thread_row(entry)


def empty_rows(castle: Castle, notices: Sequence[str]) -> list[Row]:
    """Return what stands in place of a list that has nothing. It blocks."""
    remarks = [label_row(plain(notice, "dim")) for notice in notices]
    return first_mine_rows(castle) or [label_row(Text("Nothing matches.")), *remarks]


def _thread_row(entry: TimelineEntry) -> Row:
    _, _, clock = local_minute(entry.matched_at).partition(" ")
    details = dotted([entry.project, entry.source or entry.kind, size_of(entry), entry.state])
    lines = [Text.assemble((clock, "dim"), " ", one_line(entry.subject)), Text.assemble(" " * len(clock), " ", details)]
    return Row(lambda width: lines, Opening(entry.drawer), key=(entry.source, entry.project, entry.id))


def _day_name(day: str) -> str:
    """Return a day after "Today", "Yesterday" or the name of its weekday."""
    when = date.fromisoformat(day.zfill(len("2026-09-30")))
    today = date.today()
    names = {today: "Today", today - timedelta(days=1): "Yesterday"}
    return f"{names.get(when, f'{when:%A}')} {day}"
