"""Turn a stretch of a thread into the messages that its page shows, and find the line of the hit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memcastle.model.line_numbers import lines_of
from memcastle.model.reading import ThreadView, Turn
from memcastle.model.turns import TOOL_OUTPUT
from memcastle.web.blocks import Block, Speech, Style
from memcastle.web.markup import open_fence
from memcastle.web.renderer import Renderer


@dataclass(frozen=True)
class Message:
    """All that one speaker said at a time, or a file."""

    first_turn: Turn
    opens_document: bool
    blocks: list[Block]


class Target(NamedTuple):
    """What is known of the line at which a thread is to open."""

    words: Sequence[str]
    """What was searched for, in lower case."""
    text: str | None
    number: int | None
    """Its number in a file."""

    def fit(self, text: str, number: int | None) -> tuple[bool, bool, int]:
        """Return how well a line fits. Greater is better."""
        has_number = number is not None and number == self.number
        return has_number, text == self.text, sum(word in text.lower() for word in self.words)


def messages_of(
    view: ThreadView, before: ThreadView | None, target: Target | None, style: Style, renderer: Renderer
) -> list[Message]:
    """Return the messages of a view. With a `target`, the line of the hit that fits it best is marked.

    If the view starts in the middle of a document, `before` has the rest of that.
    """
    speeches = _speeches(view)
    if speeches and before and not style.is_listing:
        speeches[0] = _with_fence_reopened(speeches[0], before)
    if target:
        speeches = _with_hit(speeches, target)
    messages: list[Message] = []
    for speech, blocks in zip(speeches, renderer.blocks_of(speeches, style), strict=True):
        turn = speech.turns[0]
        opens_document = not messages or messages[-1].first_turn.document != turn.document
        if blocks:
            messages.append(Message(turn, opens_document, blocks))
    return messages


def _speeches(view: ThreadView) -> list[Speech]:
    """Join the turns that were only parted by the end of a drawer."""
    speeches: list[Speech] = []
    for turn in view.turns:
        if speeches and turn.continues and turn.valid_to == speeches[-1].turns[-1].valid_to:
            speeches[-1].turns.append(turn)
        else:
            speeches.append(Speech([turn]))
    return speeches


def _with_fence_reopened(speech: Speech, before: ThreadView) -> Speech:
    """Put the opening fence before a speech that starts inside a block of code. Its closing one would else open one."""
    first = speech.turns[0]
    if not first.continues or first.speaker == TOOL_OUTPUT:
        return speech
    earlier = _speeches(before)
    fence = open_fence(earlier[-1].text) if earlier else None
    if fence is None:
        return speech
    return Speech([replace(first, text=f"{fence}\n", is_hit=False), *speech.turns])


def _with_hit(speeches: list[Speech], target: Target) -> list[Speech]:
    """Mark the first of the hit's lines that fit the target best."""
    fits = {
        (place, index): target.fit(text, number)
        for place, speech in enumerate(speeches)
        for index, text, number in _lines_of_hit(speech)
        if text.strip()
    }
    if not fits:
        return speeches
    place, index = max(fits, key=fits.__getitem__)
    return [*speeches[:place], speeches[place]._replace(hit_line=index), *speeches[place + 1 :]]


def _lines_of_hit(speech: Speech) -> Iterator[tuple[int, str, int | None]]:
    """Yield each line that lies in the hit, with its place in the speech's text and its number in the file."""
    start = 0
    for turn in speech.turns:
        if turn.is_hit:
            numbers = dict(enumerate(turn.numbers()))
            for offset, text in enumerate(lines_of(turn.text)):
                yield start + offset, text, numbers.get(offset)
        start += turn.text.count("\n")
