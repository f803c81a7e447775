"""The state of extraction. No provider is called."""

from collections.abc import Iterator

from memcastle.graph.providers.provider import extractor_names, where_text_is_sent
from memcastle.model.extraction import BUILT_IN, Backlog
from memcastle.model.queries import Filter
from memcastle.model.status import Finding
from memcastle.model.text import count
from memcastle.palace.optional import GRAPH
from memcastle.services.context import Context


def check_extraction(context: Context) -> Iterator[Finding]:
    """Yield where text is sent, and how far each extractor has got."""
    settings = context.config.settings.extraction
    graph = GRAPH.find(context.palace)
    if settings.is_off:
        yield Finding("extraction", "off", "skipped", "`extraction.provider` is none, so nothing is extracted")
        return
    if graph is None:
        yield Finding("extraction", "off", "skipped", "this palace's backend stores no entities and facts")
        return
    if settings.has_provider:
        from memcastle.graph.providers.remote import open_provider

        open_provider(context.config).close()  # Raises if a setting is missing.
        yield Finding("extraction", "provider", "ok", f"to find entities and facts, {where_text_is_sent(settings)}")
    for name in extractor_names(settings):
        yield _backlog_finding(name, graph.extractions.backlog(name, Filter()))


def _backlog_finding(extractor: str, backlog: Backlog) -> Finding:
    label = "the built-in extractor" if extractor == BUILT_IN else f"the extractor {extractor}"
    if backlog.failed:
        summary = f"{label} has failed on {count(backlog.failed, 'drawer')}"
        return Finding("extraction", "backlog", "warning", summary, "`memcastle extract` tries again, and says why.")
    if backlog.unread:
        summary = f"{label} has {count(backlog.unread, 'drawer')} to read; `memcastle extract` does that now"
        return Finding("extraction", "backlog", "ok", summary)
    return Finding("extraction", "backlog", "ok", f"{label} is up to date")
