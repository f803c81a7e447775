"""Find who is speaking, where that is certain: in a Slack thread, in `Name: text` lines, and on GitHub."""

import re
from itertools import islice

from memcastle.graph.builtin import identifiers, names, words
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.extraction import OTHER, FoundName

_SLACK_HEADING = re.compile(r"\n### ([^\n·(]{1,100}?)(?: \(forwarded by [^\n]{1,100}\))? · \d{4}-")
_LABELLED_LINE = re.compile(rf"\n({names.CAPITAL}[\w'’ -]{{1,40}}+): ([^\n]*+)")
_LABEL = re.compile(names.RUN)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
_MIN_DIALOGUE_LINES = 2


class Speakers:
    """The named speakers of one drawer."""

    def __init__(self, drawer: Drawer, prose: str) -> None:
        origin = drawer.source.origin
        self._prose = prose
        self._author = identifiers.github_author(drawer)
        self._turns = _slack_turns(prose) if origin and origin.source == "slack" else []
        self._labels = _dialogue_labels(prose)

    def all(self) -> list[FoundName]:
        """Return everybody who speaks."""
        in_slack = [speaker for _, speaker in self._turns if speaker]
        return in_slack + list(self._labels.values())

    def at(self, offset: int) -> FoundName | None:
        """Return whom "I" means at an offset, if that is known. In a quotation it is not."""
        line_start = self._prose.rfind("\n", 0, offset) + 1
        opening = self._prose[line_start : min(offset, line_start + limits.EXTRACTED_NAME_CHARS)]
        if opening.lstrip().startswith(">"):
            return None
        label, colon, _ = opening.partition(": ")
        if colon:
            return self._labels.get(label)
        earlier = [speaker for start, speaker in self._turns if start <= offset]
        return earlier[-1] if earlier else self._author


def _slack_turns(prose: str) -> list[tuple[int, FoundName | None]]:
    """Return where each turn starts, and its speaker unless the export gave only an id."""
    headings = islice(_SLACK_HEADING.finditer("\n" + prose), limits.BUILT_IN_CANDIDATES)
    return [(heading.start(), _slack_speaker(heading[1])) for heading in headings]


def _slack_speaker(name: str) -> FoundName | None:
    if name == "unknown" or identifiers.is_slack_id(name):
        return None
    is_program = name in words.TECHNOLOGIES or name.lower().endswith(("bot", " app", "webhook"))
    return FoundName(name, OTHER if is_program else "person")


def _dialogue_labels(prose: str) -> dict[str, FoundName]:
    """Return the speakers of `Name: text` lines. A label is one only in a dialogue, and if it says "I" or "my"."""
    lines = _LABELLED_LINE.findall("\n" + prose)[: limits.BUILT_IN_CANDIDATES]
    named_lines = [(label, speech) for label, speech in lines if names.name_in(label) == label]
    speakers: dict[str, FoundName] = {}
    if len(named_lines) < _MIN_DIALOGUE_LINES:
        return speakers
    for label, speech in named_lines:
        if label in speakers or label in words.TECHNOLOGIES:
            continue
        if _LABEL.fullmatch(label) and _FIRST_PERSON.search(speech):
            speakers[label] = FoundName(label, "person")
    return speakers
