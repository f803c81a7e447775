"""Pick something worth finding from a user's recent history, with a search that is known to find it."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from memcastle.model.drawers import Drawer, document_of
from memcastle.model.queries import Hit
from memcastle.model.serial import Result
from memcastle.model.text import shorten
from memcastle.model.turns import agents_messages

_SEARCHES_TRIED = 8
_QUERY_WORDS = 4
_MIN_WORD_CHARS = 4
_MAX_WORD_CHARS = 24  # In a script without spaces, a word is a whole clause.
_TELLING_CHARS = 12  # A title whose keywords have so many says what it is about.
_SIZE_STEPS = (300, 1_000, 3_000)  # In characters. Beyond the last, being recent counts for more than being long.
_MIN_ANSWER_CHARS = 80  # Less is a remark between two tool calls.
_MAX_ANSWER_CHARS = 400
_FILLER = frozenset(
    """about again ahead also continue could does done from going good great have here into just like looks make need
    okay please should some sure than thank thanks that their them then there these they think this through want well
    were what when where which will with would yeah your""".split()
)

_Document = tuple[str, str, str] | None
"""What `document_of` returns."""


@dataclass(frozen=True, slots=True)
class FirstFind(Result):
    """A recent document of the user's, a search for it, and the hit that the search gave."""

    subject: str
    """The document's title, on one line."""
    query: str
    """Only letters and spaces, so it can stand in a shell's double quotes."""
    hit: Hit
    answer: str | None
    """The start of the agent's closing message, on one line, if the document is an exchange that has one."""


class _Candidate(NamedTuple):
    document: _Document
    subject: str
    keywords: list[str]
    answer: str | None
    chars: int
    is_users_own: bool
    """False for the task that an agent gave its subagent."""
    opens_thread: bool
    when: datetime


def pick(recent: Iterable[Drawer], search: Callable[[str], Sequence[Hit]]) -> FirstFind | None:
    """Return the worthiest document that a search for its title puts first or, failing that, finds at all."""
    candidates = sorted(_candidates(recent), key=_worth, reverse=True)
    runner_up = None
    for candidate in candidates[:_SEARCHES_TRIED]:
        query = _query_of(candidate.keywords)
        for rank, hit in enumerate(search(query)):
            if document_of(hit.drawer) == candidate.document:
                find = FirstFind(candidate.subject, query, hit, candidate.answer)
                if rank == 0:
                    return find
                runner_up = runner_up or find
    return runner_up


def _candidates(drawers: Iterable[Drawer]) -> list[_Candidate]:
    """Return the mined documents whose titles have something to search for. A slash command has not."""
    by_document: dict[_Document, dict[int, Drawer]] = defaultdict(dict)
    first_places: dict[str | None, int] = {}
    for drawer in drawers:
        origin = drawer.source.origin
        if origin:
            by_document[document_of(drawer)][origin.chunk] = drawer
            first_places[origin.thread] = min(origin.place, first_places.get(origin.thread, origin.place))

    candidates = []
    for document, chunks in by_document.items():
        parts = [chunks[number] for number in sorted(chunks)]
        origin = parts[0].source.origin
        assert origin
        subject = " ".join((origin.title or "").split())
        keywords = _keywords(subject)
        if keywords and not subject.startswith("/"):
            candidate = _Candidate(
                document=document,
                subject=subject,
                keywords=keywords,
                answer=_answer_in(parts),
                chars=sum(len(part.content) for part in parts),
                is_users_own="agent_id" not in origin.metadata,
                opens_thread=origin.place == first_places[origin.thread],
                when=parts[0].valid_from,
            )
            candidates.append(candidate)
    return candidates


def _worth(candidate: _Candidate) -> tuple[bool, bool, bool, int, bool, datetime]:
    """Return a key by which the better candidate is the greater."""
    is_telling = sum(map(len, candidate.keywords)) >= _TELLING_CHARS
    size = sum(candidate.chars >= step for step in _SIZE_STEPS)
    is_answered = candidate.answer is not None
    return is_telling, candidate.is_users_own, is_answered, size, candidate.opens_thread, candidate.when


def _answer_in(exchange: list[Drawer]) -> str | None:
    """Return the start of the agent's last real message."""
    answers = [message for message in agents_messages(exchange) if len(message) >= _MIN_ANSWER_CHARS]
    return shorten(answers[-1], _MAX_ANSWER_CHARS) if answers else None


def _keywords(title: str) -> list[str]:
    """Return a title's distinct words in order, without paths, short words and filler."""
    prose = " ".join(word for word in title.split() if "/" not in word)
    words = ("".join(letters) for is_word, letters in groupby(prose, _is_letter) if is_word)
    kept = (word for word in words if len(word) >= _MIN_WORD_CHARS and word.lower() not in _FILLER)
    return list(dict.fromkeys(word[:_MAX_WORD_CHARS] for word in kept))


def _is_letter(character: str) -> bool:
    """Return whether a character is a letter, or a mark that belongs to one, as the vowels of Hindi do."""
    return unicodedata.category(character)[0] in "LM"


def _query_of(keywords: list[str]) -> str:
    """Return the longest keywords, in their order."""
    longest = sorted(keywords, key=len, reverse=True)[:_QUERY_WORDS]
    return " ".join(word for word in keywords if word in longest)
