"""Tell the lines about tool calls in a transcript's drawer from what was said."""

import re

from memcastle.model.drawers import Drawer

ACTIVITY_LINE = re.compile(r"^\[(?:tool: [^\]\n]*|failed|branch: [^\]\n]*)\].*$", re.MULTILINE)


def is_transcript(drawer: Drawer) -> bool:
    """Return whether a drawer is from a conversation."""
    return drawer.source.kind == "transcript"


def activity_lines(drawer: Drawer) -> list[str]:
    """Return the lines about tool calls, their failures and the branch. Only a transcript has any."""
    return ACTIVITY_LINE.findall(drawer.content) if is_transcript(drawer) else []


def split_activity(drawer: Drawer) -> tuple[str, str]:
    """Return a drawer's text without its lines about tool calls, and those lines."""
    lines = activity_lines(drawer)
    if not lines:
        return drawer.content, ""
    return ACTIVITY_LINE.sub("", drawer.content), "\n".join(lines)
