"""Keep a page's bodies in the child, so that each text is sent to the parent once and not four times."""

from collections.abc import Callable, Sequence

from memcastle.model.contract import Document, Normalized, Page, PageRequest, RawDocument, Skip, Uncut
from memcastle.sandbox.child.guest import Guest
from memcastle.sandbox.child.pure import PureGuest


class HeldPages:
    """Holds the last page's documents, which the parent refers to by number.

    `announce` tells the parent which export is about to be called.
    """

    def __init__(self, acquiring: Guest, pure: PureGuest, announce: Callable[[str], None]) -> None:
        self._acquiring = acquiring
        self._pure = pure
        self._announce = announce
        self._held: list[RawDocument] = []

    def acquire(self, request: PageRequest) -> Page:
        """Acquire a page and hold it. In the page that is returned, each document has its number for a body."""
        self._held = []  # Free the last page before the next one is read.
        page = self._acquiring.acquire(request)
        self._held = page.documents
        numbered = [raw._replace(body=str(number)) for number, raw in enumerate(self._held)]
        return page._replace(documents=numbered)

    def normalize(self, numbers: Sequence[int], max_chars: int) -> list[Normalized | Skip]:
        """Normalize and chunk the held documents that have these numbers."""
        raws = [self._held[number] for number in numbers]
        answers = self._pure.normalize(raws)
        uncut = [
            Uncut(raw.id, answer.text, answer.boundaries)
            for raw, answer in zip(raws, answers, strict=True)
            if isinstance(answer, Document)
        ]
        self._announce("chunk")  # It has a time limit of its own.
        cuts = iter(self._pure.chunk(uncut, max_chars))
        return [answer if isinstance(answer, Skip) else Normalized(answer, next(cuts)) for answer in answers]
