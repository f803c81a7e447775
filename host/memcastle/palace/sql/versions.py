"""How far a database is from the schema of this memcastle."""

from collections.abc import Sequence
from pathlib import Path

from memcastle.model.errors import StoreFailed
from memcastle.model.status import Schema


def schema_at(version: int, migrations: Sequence[Path], location: str) -> Schema:
    if version > len(migrations):
        raise StoreFailed(
            "palace::too_new",
            f"{location} has format {version}, and this memcastle reads up to {len(migrations)}",
            "Upgrade memcastle. The palace has not been changed.",
        )
    return Schema(version, len(migrations), [each.stem for each in migrations[version:]])
