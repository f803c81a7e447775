"""Show a drawer's text outside its thread, without the markup in which a conversation is stored."""

from memcastle.model.drawers import Drawer
from memcastle.model.text import one_line
from memcastle.model.turns import HEADING, STEP, speaker_of

_GIST_CHARS = 200
_READ_CHARS = 4_000  # A conversation's start may be mostly tool calls.


def passage_of(drawer: Drawer) -> str:
    """Return a drawer's text. In a conversation, each turn starts with only its speaker."""
    if drawer.source.kind != "transcript":
        return drawer.content
    return HEADING.sub(lambda heading: f"{speaker_of(heading)}: ", drawer.content)


def gist_of(drawer: Drawer) -> str:
    """Return the start of a drawer's text on one line. A conversation's leaves out its tool calls, if it has more."""
    lines = passage_of(drawer)[:_READ_CHARS].splitlines()
    if drawer.source.kind == "transcript":
        lines = [STEP.sub("", line) for line in lines]
    return one_line(" ".join(lines), _GIST_CHARS) or one_line(drawer.preview(_GIST_CHARS), _GIST_CHARS)
