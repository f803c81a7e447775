"""Gather a project's digest: its memories, its facts, its open contradictions and its recent threads."""

from collections import deque
from functools import partial
from itertools import groupby

from memcastle.model.authors import OWN_SOURCES, author_of
from memcastle.model.digest import Contradiction, Digest, DigestItem
from memcastle.model.drawers import Drawer, document_of, title_of
from memcastle.model.frozen import replace
from memcastle.model.memories import Memory
from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.reading import Thread, ThreadMatch
from memcastle.model.text import one_line
from memcastle.model.turns import agents_messages, has_tool_output, metadata_text
from memcastle.palace.optional import MEMORIES, READING, Reading
from memcastle.search import filters
from memcastle.services.context import Context
from memcastle.services.memory.digest_facts import facts_and_conflicts
from memcastle.services.short_ids import shown_id
from memcastle.services.thread_overview import overview_of

_SECTION_TYPES = ("decision", "preference", "correction")
_PER_SECTION = 50
_THREADS = 8
_THREADS_WITH_ENDING = 2
_THREAD_PAGE = 32
_THREAD_PAGES = 4  # Of other people's conversations, behind which the user's own are looked for.

_PINNED_CHARS = 600
_MEMORY_CHARS = 300
_SUBJECT_CHARS = 160
_ANSWER_CHARS = 240
_LAST_DOCUMENTS = 4  # A conversation may end with the exchanges of subagents.
_LAST_DRAWERS = 16


def digest(context: Context, project: str | None, everyone: bool) -> Digest:
    """Return the digest of a project. Without one, it has the memories of no project and the threads of all."""
    project = filters.checked(Filter(project=project or context.project)).project
    return _Gatherer(context, project, everyone).gather()


class _Gatherer:
    """Reads one digest from the palace."""

    def __init__(self, context: Context, project: str | None, everyone: bool) -> None:
        self._palace = context.readable_palace()
        self._store = MEMORIES.require(self._palace, "make a digest")
        self._shown_id = partial(shown_id, self._palace)
        self._project = project
        self._everyone = everyone
        self._scope = Filter(project=project, projectless=True, memories=True)
        self._seen: set[str] = set()
        self._from_others = 0

    def gather(self) -> Digest:
        """Return the digest. A memory goes into the first section that it fits."""
        scope = self._scope
        pinned = sorted(self._take(replace(scope, pinned=True)), key=_pin_order)
        decisions, preferences, corrections = (self._take(replace(scope, memory_type=type)) for type in _SECTION_TYPES)
        notes = [drawer for drawer in self._most_important(scope) if Memory.of(drawer).type not in _SECTION_TYPES]
        notes = self._unseen(notes)
        pairs = self._store.contradictions(replace(scope, memories=False), _PER_SECTION)
        current = self._store.count(scope)
        facts, conflicts = facts_and_conflicts(self._palace, self._project, self._everyone)
        return Digest(
            project=self._project,
            pinned=[self._item(drawer, _PINNED_CHARS) for drawer in pinned],
            decisions=[self._item(drawer) for drawer in decisions],
            preferences=[self._item(drawer) for drawer in preferences],
            corrections=[self._item(drawer) for drawer in corrections],
            contradictions=[Contradiction(self._item(one), self._item(other)) for one, other in pairs],
            notes=[self._item(drawer) for drawer in notes],
            threads=self._threads(),
            omitted=max(0, current - len(self._seen)),
            folded=max(0, self._store.count(replace(scope, historical=True)) - current),
            from_others=self._from_others,
            facts=facts,
            conflicts=conflicts,
        )

    def _most_important(self, where: Filter) -> list[Drawer]:
        """Return enough memories to fill a section, if those that have been seen are among them."""
        return self._store.most_important(where, _PER_SECTION + len(self._seen))

    def _take(self, where: Filter) -> list[Drawer]:
        return self._unseen(self._most_important(where))

    def _unseen(self, drawers: list[Drawer]) -> list[Drawer]:
        """Return as many as fill a section, of the drawers that are in no other and that may be quoted."""
        new = [drawer for drawer in drawers if drawer.id not in self._seen][:_PER_SECTION]
        self._seen.update(drawer.id for drawer in new)
        quotable = [drawer for drawer in new if self._may_quote(drawer)]
        self._from_others += len(new) - len(quotable)
        return quotable

    def _may_quote(self, drawer: Drawer) -> bool:
        return self._everyone or author_of(drawer).is_own

    def _item(self, drawer: Drawer, max_chars: int = _MEMORY_CHARS) -> DigestItem:
        id = self._shown_id(drawer.id)
        if not self._may_quote(drawer):
            return DigestItem(id, "[not quoted]", "somebody else", drawer.valid_from, project=None)
        text, author = _summary(Memory.of(drawer), max_chars)
        is_corrected = drawer.supersedes is not None and drawer.source.origin is None
        return DigestItem(id, text, author, drawer.valid_from, drawer.project, is_corrected)

    def _threads(self) -> list[DigestItem]:
        reading = READING.find(self._palace)
        if reading is None:
            return []
        matches = self._newest_threads(reading, "transcript")
        if self._everyone:
            matches += self._newest_threads(reading, "other")
            matches.sort(key=lambda match: (match.last_at, match.least_id), reverse=True)
        items: list[DigestItem] = []
        for drawer in self._palace.drawers.many([match.drawer for match in matches[:_THREADS]]):
            overview = overview_of(self._palace, drawer)
            if overview is None:  # It has just been forgotten.
                continue
            thread = overview.thread
            item = DigestItem(
                id=self._shown_id(drawer.id),
                text=one_line(thread.subject, _SUBJECT_CHARS),
                author=author_of(overview.first).label,
                at=thread.last_at,
                project=thread.project,
                latest=self._ending(reading, thread) if len(items) < _THREADS_WITH_ENDING else None,
            )
            items.append(item)
        return items

    def _newest_threads(self, reading: Reading, kind: str) -> list[ThreadMatch]:
        """Return the newest threads of one kind that may be quoted."""
        where = Filter(project=self._project, source_kind=kind)
        found: list[ThreadMatch] = []
        after = None
        for page_number in range(_THREAD_PAGES):
            limit = _THREAD_PAGE if page_number else _THREADS
            page = reading.newest(where, after, limit)
            drawers = self._palace.drawers.many([match.drawer for match in page])
            wanted = {drawer.id for drawer in drawers if drawer.source.origin and self._may_quote(drawer)}
            found += [match for match in page if match.drawer in wanted]
            if len(found) >= _THREADS or len(page) < limit:
                break
            after = ThreadPosition(page[-1].last_at, page[-1].least_id)
        return found

    def _ending(self, reading: Reading, thread: Thread) -> str | None:
        """Return the last thing that the user asked in a conversation with an agent, and the start of the answer."""
        if thread.kind != "transcript" or thread.source not in OWN_SOURCES:
            return None
        skip = max(0, thread.documents - _LAST_DOCUMENTS)
        last_ids = deque(reading.drawer_ids(thread.drawer, skip, None), maxlen=_LAST_DRAWERS)
        last_drawers = self._palace.drawers.many(list(last_ids))
        drawers = [drawer for drawer in last_drawers if not metadata_text(drawer, "agent_id")]
        exchanges = [list(exchange) for _, exchange in groupby(drawers, document_of)]
        if not exchanges:
            return None
        parts = []
        prompt = one_line(title_of(exchanges[-1][0]) or "", _SUBJECT_CHARS)
        if prompt and prompt != one_line(thread.subject, _SUBJECT_CHARS):
            parts.append(f"The user last said: {prompt}")
        messages = agents_messages(exchanges[-1])
        if messages and not has_tool_output(exchanges[-1]):  # A tool's output can pass for the agent's words.
            parts.append(f"The agent last said: {one_line(messages[-1], _ANSWER_CHARS)}")
        return " · ".join(parts) or None


def _pin_order(drawer: Drawer) -> tuple[bool, bool]:
    """Return a key that puts first what the user pinned and, within that, what the user wrote."""
    return Memory.of(drawer).pinned_by != "user", not author_of(drawer).is_user


def _summary(memory: Memory, max_chars: int) -> tuple[str, str]:
    """Return a memory's text on one line, and who wrote that. If it must be cut, its description goes before it."""
    text = one_line(memory.drawer.preview(max_chars + 1), max_chars + 1)
    author = memory.author
    if len(text) > max_chars and memory.description:
        text = f"{memory.description}: {text}"
        if memory.has_foreign_description:
            author += ", as an agent describes it"
    return one_line(text, max_chars), author
