"""Work out how far a database is from the schema of this memcastle, and do the part of a migration that SQL cannot."""

import time
from collections.abc import Sequence
from pathlib import Path

from memcastle.model.errors import StoreFailed
from memcastle.model.status import Schema
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.texts import fill_index_in_steps

_PROGRESS_SECS = 3


def schema_at(version: int, migrations: Sequence[Path], location: str) -> Schema:
    """Return the state of a schema that has had `version` of the migrations, or raise if it is too new."""
    if version > len(migrations):
        raise StoreFailed(
            "palace::too_new",
            f"{location} has format {version}, and this memcastle reads up to {len(migrations)}",
            "Upgrade memcastle. The palace has not been changed.",
        )
    pending = [path.stem for path in migrations[version:]]
    return Schema(version, latest_version=len(migrations), pending=pending)


def refill_word_index(db: Session) -> None:
    """Index every drawer after a migration has emptied the index, and say every few seconds how far that is."""
    import logging  # Every command loads this module, and few migrate.

    reported_at = time.monotonic()
    for done, total in fill_index_in_steps(db):
        if time.monotonic() - reported_at >= _PROGRESS_SECS:
            logging.getLogger("memcastle").warning("migrating: indexed %s of %s drawers", f"{done:,}", f"{total:,}")
            reported_at = time.monotonic()
