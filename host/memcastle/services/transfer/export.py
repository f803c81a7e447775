"""The export format: JSON values, each with a `type`."""

from collections.abc import Generator
from typing import Any

from memcastle import __version__
from memcastle.model.drawers import Drawer, content_hash
from memcastle.model.errors import StoreFailed
from memcastle.model.records import RECORD_TYPES
from memcastle.model.text import count
from memcastle.palace.backend import Backend
from memcastle.services.context import Context
from memcastle.services.health.redaction_due import rules_version
from memcastle.services.transfer.read_ahead import read_ahead

FORMAT = 1
_TYPE_NAMES = {type: name for name, type in RECORD_TYPES.items()}


def export(context: Context, historical: bool) -> Generator[dict[str, Any], None, None]:
    """Yield a header, every record of the palace, and an `end` that counts the records.

    The records are those of one moment, but a caller that is slow to take them holds no snapshot of the palace.
    """
    palace = context.readable_palace()
    yield {
        "type": "header",
        "format": FORMAT,
        "memcastle": __version__,
        "include_historical": historical,
        "machine": palace.machine(),  # A palace that cannot be opened fails here, before anything is written.
        "exported_on": context.config.machine,
        "redaction": rules_version(palace),
    }
    yield from read_ahead(_records_and_end(palace, historical), context.config.folders.cache)


def _records_and_end(palace: Backend, historical: bool) -> Generator[dict[str, Any], None, None]:
    """Yield all that follows the header. Damage is raised last, so that all that can be saved has been."""
    records = 0
    damaged = 0
    for record in palace.transfer.dump(historical=historical):
        records += 1
        if isinstance(record, Drawer) and record.content_hash != content_hash(record.content):
            damaged += 1
        line = {"type": _TYPE_NAMES[type(record)], **record.to_json()}
        line.pop("short_id", None)  # It is only the end of the id.
        yield line
    yield {"type": "end", "records": records}
    if damaged:
        message = f"the text of {count(damaged, 'drawer')} is damaged, so `import` will refuse this export"
        raise StoreFailed("palace::corrupt", message, "Run `memcastle repair --apply`, and export again.")
