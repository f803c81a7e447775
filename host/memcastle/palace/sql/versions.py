"""Work out how far a database is from the schema of this memcastle."""

from collections.abc import Sequence
from pathlib import Path

from memcastle.model.errors import StoreFailed
from memcastle.model.status import Schema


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
