"""The export format: JSON values, each with a `type`."""

from collections.abc import Iterator
from typing import Any

from memcastle import __version__
from memcastle.model.drawers import Drawer, content_hash
from memcastle.model.errors import StoreFailed
from memcastle.model.records import RECORD_TYPES
from memcastle.model.text import count
from memcastle.services.context import Context

FORMAT = 1
_TYPE_NAMES = {type: name for name, type in RECORD_TYPES.items()}


def export(context: Context, historical: bool) -> Iterator[dict[str, Any]]:
    """Damage is raised after the last value, so that all that can be saved has been."""
    palace, number, damaged = context.readable_palace(), 0, 0
    yield {
        "type": "header",
        "format": FORMAT,
        "memcastle": __version__,
        "include_historical": historical,
        "machine": palace.machine(),  # A palace that cannot be opened fails here, before anything is written.
        "exported_on": context.config.machine,
    }
    for record in palace.transfer.dump(historical=historical):
        number += 1
        damaged += isinstance(record, Drawer) and record.content_hash != content_hash(record.content)
        yield {"type": _TYPE_NAMES[type(record)], **record.to_json()}
    yield {"type": "end", "records": number}
    if damaged:
        message = f"the text of {count(damaged, 'drawer')} is damaged, so `import` will refuse this export"
        raise StoreFailed("palace::corrupt", message, "Run `memcastle repair --apply`, and export again.")
