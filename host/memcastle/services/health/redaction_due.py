"""Keep track of whether a palace holds text that older rules redacted, so that `repair --redact` is due."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memcastle.model import redaction
from memcastle.model.errors import InvalidInput
from memcastle.model.records import Imported
from memcastle.model.status import Finding
from memcastle.palace.backend import Backend
from memcastle.palace.optional import REDACTION_HISTORY
from memcastle.services.context import Context

_FIRST_VERSION = 1


def check_redaction(context: Context) -> Iterator[Finding]:
    """Yield a warning if `repair --redact` is due. It reads no text."""
    if not context.config.settings.mining.redact:
        return
    if rules_version(context.palace, unknown=redaction.VERSION) < redaction.VERSION:
        summary = "the palace holds text from under older redaction rules, which missed some secrets"
        help = "Run `memcastle repair --redact` to count them, and `memcastle repair --redact --apply` to erase them."
        yield Finding("palace", "redaction", "warning", summary, help)


def rules_version(palace: Backend, unknown: int = _FIRST_VERSION) -> int:
    """Return the version of the oldest rules that any stored text is from, or `unknown` if the backend cannot say."""
    history = REDACTION_HISTORY.find(palace)
    if history is None:
        return unknown
    return history.rules_version() if history.holds_redactable_text() else redaction.VERSION


def load_export(palace: Backend, header: Mapping[str, Any], load: Callable[[], Imported]) -> Imported:
    """Call `load`, and have the palace remember if that adds text from under older rules than its own."""
    history = REDACTION_HISTORY.find(palace)
    stated = header.get("redaction")
    exported = max(stated, _FIRST_VERSION) if type(stated) is int else _FIRST_VERSION
    if history is None:
        return load()
    before = rules_version(palace)
    # It is noted first, since a warning too many does less harm than one that is lost if the process is killed.
    history.set_rules_version(min(before, exported))
    try:
        imported = load()
    except InvalidInput:  # Nothing was imported.
        history.set_rules_version(before)
        raise
    if not imported.drawers and not imported.documents:
        history.set_rules_version(before)
    return imported
