"""The search: hits as the user types."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from memcastle.model.errors import MemcastleError
from memcastle.model.queries import Hits
from memcastle.model.text import count
from memcastle.search.retrieval import RANKINGS
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.text import ACCENT, WARNING, dotted, plain
from memcastle.tui.views.hit_rows import hit_rows, matched_words
from memcastle.tui.views.threads import ThreadsView
from memcastle.tui.views.timeline import PAGE_THREADS, empty_rows, timeline_rows
from memcastle.tui.widgets.box import Box
from memcastle.tui.widgets.picker import BLANK_ROW, Picker, Row, label_row

_PAGE_HITS = 20
_TYPING_PAUSE_SECS = 0.08
_LAST_WORD = re.compile(r"\w{2,}\Z")

Search = Callable[..., Hits]
"""`Castle.search`, with all but the cursor filled in."""


class _QueryBox(Box):
    """The box for the query. Letters are text there, but the arrows move through the list of hits."""

    BINDINGS = [
        Binding("down", "in_list('cursor_down')", "Choose", key_display="↑↓"),
        Binding("up", "in_list('cursor_up')", show=False),
        Binding("pagedown", "in_list('page_down')", show=False),
        Binding("pageup", "in_list('page_up')", show=False),
        Binding("enter", "submit", "Open"),
        Binding("escape", "leave", "Leave the box"),
        Binding("f1", "app.help", "Help"),
    ]

    def __init__(self, picker: Picker) -> None:
        super().__init__(placeholder="Search conversations, issues, files and notes", compact=True)
        self._picker = picker

    async def action_in_list(self, action: str) -> None:
        await self._picker.run_action(action)

    def action_leave(self) -> None:
        self.screen.set_focus(self._picker)


class SearchView(ThreadsView):
    """A box, and the hits for what is in it. While it is empty, the newest threads are listed."""

    TITLE = "Search"
    LIST_ACTIONS = ("narrow", "next_ranking", "next_order")
    BINDINGS = [Binding("g", "next_ranking", "Ranking"), Binding("o", "next_order", "Order")]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        super().__init__(castle, own_jobs)
        self.box = _QueryBox(self.picker)
        self._caption = Static(classes="caption")
        self._ranking = "auto"
        self._is_by_time = False
        self._search: Search | None = None
        self._pages: list[Hits] = []
        self._took_secs = 0.0
        self._is_read_wanted = False
        """Enter was pressed before the hits had come."""

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(Text("/", f"bold {ACCENT}")), self.box, classes="box")
        yield self._caption
        yield from super().compose()

    async def load_list(self, *, keep_place: bool) -> None:
        query = self.box.value
        if not query.strip():
            await self._list_newest(keep_place=keep_place)
            return
        if not keep_place:
            self._show_caption(["searching…"])
        sort = "time" if self._is_by_time else "relevance"
        search = partial(self.castle.search, limit=_PAGE_HITS, ranking=self._ranking, sort=sort, **self.filters)
        began = time.monotonic()
        try:
            chosen_search, page = await in_thread(_search_as_typed, search, query)
        except MemcastleError:
            self._show_caption([])
            raise
        took_secs = time.monotonic() - began
        pages = [page]
        while keep_place and pages[-1].next_cursor and len(pages) < len(self._pages):
            pages.append(await in_thread(chosen_search, cursor=pages[-1].next_cursor))
        rows = _rows_of(pages) if page else await in_thread(empty_rows, self.castle, page.notices)
        self._search = chosen_search
        self._pages = pages
        self._took_secs = took_secs
        self.picker.show(rows, keep_place=keep_place)
        self._note_pages()

    async def load_more(self) -> None:
        assert self._search
        page = await in_thread(self._search, cursor=self.next_cursor)
        self._pages.append(page)
        self.picker.extend(list(hit_rows(page)))
        self._note_pages()

    def show_chosen(self) -> None:
        if self._is_read_wanted and not self.is_loading:
            self._is_read_wanted = False
            if self.has_keys(self.picker):  # Otherwise the user has moved on.
                self.enter_pane()
        super().show_chosen()

    def on_input_changed(self) -> None:
        async def search_after_pause() -> None:
            await asyncio.sleep(_TYPING_PAUSE_SECS)
            await self.load_list(keep_place=False)

        self.next_cursor = None
        self._is_read_wanted = False
        self.reload(search_after_pause)

    def on_input_submitted(self) -> None:
        if self.is_loading:
            self._is_read_wanted = True
            self.give_keys(self.picker)  # What is typed next is no longer part of the query.
        else:
            self.enter_pane()

    def action_next_ranking(self) -> None:
        self._ranking = RANKINGS[(RANKINGS.index(self._ranking) + 1) % len(RANKINGS)]
        self.start_over()

    def action_next_order(self) -> None:
        self._is_by_time = not self._is_by_time
        self.start_over()

    async def _list_newest(self, *, keep_place: bool) -> None:
        page = await in_thread(self.castle.threads.timeline, limit=PAGE_THREADS, cursor=None, **self.filters)
        rows = list(timeline_rows(page)) or await in_thread(empty_rows, self.castle, page.notices)
        if page.next_cursor:
            rows += [BLANK_ROW, label_row(Text("The timeline has the older ones.", "dim"))]
        self._pages = []
        self.next_cursor = None
        self.picker.show(rows, keep_place=keep_place)
        self._show_caption(["The newest threads" if page else None])

    def _note_pages(self) -> None:
        self.next_cursor = self._pages[-1].next_cursor
        found = count(sum(map(len, self._pages)), "hit") + (" so far" if self.next_cursor else "")
        ranking = self._pages[0].ranking if self._ranking == "auto" else None
        self._show_caption([found, f"{self._took_secs * 1000:,.0f} ms", ranking])

    def _show_caption(self, facts: list[str | None]) -> None:
        parts = [dotted(self._settings(), ACCENT), dotted(facts)]
        self._caption.update(Text(" · ", "dim").join(filter(None, parts)))

    def _settings(self) -> list[str]:
        """Return what the user has set, other than the query."""
        settings = self.filter_labels()
        if self._ranking != "auto":
            settings.append(f"ranking {self._ranking}")
        if self._is_by_time:
            settings.append("newest first")
        return settings


def _search_as_typed(search: Search, query: str) -> tuple[Search, Hits]:
    """Search for a query whose last word may be unfinished, and return the search that was used, with its hits.

    That word is taken as a prefix only if no hit has it whole, so a finished query ranks as in `memcastle search`.
    """
    as_typed = partial(search, query)
    hits = as_typed()
    last_word = _LAST_WORD.search(query.lower())
    is_in_quotes = query.count('"') % 2 == 1
    if last_word is None or is_in_quotes or last_word[0] in matched_words(hits):
        return as_typed, hits
    as_prefix = partial(search, query + "*")
    prefix_hits = as_prefix()
    if any(word.startswith(last_word[0]) for word in matched_words(prefix_hits)):
        return as_prefix, prefix_hits
    return as_typed, hits


def _rows_of(pages: list[Hits]) -> list[Row]:
    rows = [label_row(plain(notice, WARNING)) for notice in pages[0].notices]
    if rows:
        rows.append(BLANK_ROW)
    return rows + [row for page in pages for row in hit_rows(page)]
