"""Tell why a side of a conflict is preferred, and what has been said of a fact."""

from memcastle.model.facts import Fact, FactLink
from memcastle.model.ids import short_id
from memcastle.model.times import utc_second

WHY_PREFERRED = {
    "assertion": "it was stated more directly: your word counts before an agent's, and both before extraction",
    "confidence": "its confidence is clearly higher",
    "source": "[preferences] ranks its source higher",
    "recency": "it is the latest word",
}
_PASSIVE = {
    "confirms": "confirmed by",
    "contradicts": "contradicted by",
    "refines": "refined by",
    "supersedes": "superseded by",
    "invalidates": "invalidated",
}


def link_text(link: FactLink, fact: Fact) -> str:
    """Say what a link means for the fact at one of its ends."""
    if link.end != fact.id:
        text = f"{link.kind} {short_id(link.end)}"
    elif link.start:
        text = f"{_PASSIVE[link.kind]} {short_id(link.start)}"
    else:
        text = _PASSIVE[link.kind].removesuffix(" by")
    if link.at:
        text += f" ({'an agent' if link.made_by == 'agent' else 'the user'}, {utc_second(link.at)})"
    return f"{text}: {link.reason}" if link.reason else text
