"""Tell how much `forget` erases, and name a thread to it."""

import re

from memcastle.model.forgetting import Forgotten
from memcastle.model.reading import Thread
from memcastle.model.text import count

_ISSUE_PAGE = re.compile(r"https?://[^/]+/(?P<repository>[^/]+/[^/]+)/(?:issues|pull)/(?P<number>\d+)(?:#.*)?")


def amount_of(result: Forgotten) -> str:
    """Say how much is erased, such as "3 drawers of 1 document"."""
    drawers = count(result.drawers, "drawer")
    return f"{drawers} of {count(result.documents, 'document')}" if result.documents else drawers


def reference_to(thread: Thread) -> str:
    """Return the name by which `forget` knows a thread."""
    issue = _ISSUE_PAGE.fullmatch(thread.uri or "")
    return f"{issue['repository']}#{issue['number']}" if issue else thread.id
