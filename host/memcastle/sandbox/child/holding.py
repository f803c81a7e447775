"""Keep a page's bodies in the child, so that each text is sent to the parent once and not four times."""

from collections.abc import Callable, Sequence

from memcastle.model.contract import Document, Normalized, Page, PageRequest, RawDocument, Skip, Uncut
from memcastle.sandbox.child.guest import Guest
from memcastle.sandbox.child.pure import PureGuest


class HeldPages:
    def __init__(self, acquiring: Guest, pure: PureGuest, announce: Callable[[str], None]) -> None:
        self._acquiring, self._pure, self._announce = acquiring, pure, announce
        self._held: list[RawDocument] = []

    def acquire(self, request: PageRequest) -> Page:
        """In place of its body, each document has its number."""
        self._held = []
        self._held = (page := self._acquiring.acquire(request)).documents
        return page._replace(documents=[raw._replace(body=str(at)) for at, raw in enumerate(self._held)])

    def normalize(self, numbers: Sequence[int], max_chars: int) -> list[Normalized | Skip]:
        raws = [self._held[at] for at in numbers]
        answers = self._pure.normalize(raws)
        uncut = [
            Uncut(raw.id, answer.text, answer.boundaries)
            for raw, answer in zip(raws, answers, strict=True)
            if isinstance(answer, Document)
        ]
        self._announce("chunk")  # It has a time limit of its own.
        cuts = iter(self._pure.chunk(uncut, max_chars))
        return [answer if isinstance(answer, Skip) else Normalized(answer, next(cuts)) for answer in answers]
