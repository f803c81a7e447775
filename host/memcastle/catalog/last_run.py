"""Keep the record of when a source last ran, and what it touched."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from memcastle.catalog.catalog import LAST_RUN_FILE, Catalog
from memcastle.catalog.json_files import write_json
from memcastle.model.errors import StoreFailed
from memcastle.model.times import rfc3339


def remember_run(catalog: Catalog, name: str, access: dict[str, Any]) -> None:
    """Record when a source last ran, and what it touched.

    A failure to write this is ignored, since the run itself has filed its documents.
    """
    with suppress(StoreFailed):
        write_json(catalog.home_of(name) / LAST_RUN_FILE, {"at": rfc3339(datetime.now(UTC)), **access})
