"""Tell which providers get the drawers' text."""

from memcastle.config.profiles import choose_profile
from memcastle.config.settings import Settings
from memcastle.graph.providers.provider import where_text_is_sent


def embedding_disclosure(settings: Settings) -> str | None:
    """Return a sentence that says who gets the text to embed it, or `None` if it stays in memcastle."""
    profile = choose_profile(settings.embeddings)
    if profile.provider in ("http", "openai"):
        return f"To be embedded, the text is sent to the server that `{profile.key('url')}` names."
    if profile.provider == "command":
        return f"To be embedded, the text is given to `{profile.key('command')}`, which may send it elsewhere."
    return None


def extraction_disclosure(settings: Settings) -> str | None:
    """Return a sentence that says who gets the text to extract from it, or `None` if it stays in memcastle."""
    clause = where_text_is_sent(settings.extraction)
    return f"To find entities and facts, {clause}." if clause else None
