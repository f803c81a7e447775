"""Small JSON files that hold what the user has decided, and what this machine has seen."""

import json
from pathlib import Path
from typing import Any

from memcastle.model.errors import StoreFailed
from memcastle.private_files import coded_os_errors, replace_file

JsonObject = dict[str, Any]


def read_json(path: Path) -> JsonObject:
    """Return the object in a JSON file, which is empty if there is no such file. Raises if the file is damaged."""
    with coded_os_errors(path):
        try:
            return dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (TypeError, ValueError):
            raise StoreFailed(
                "source::state_invalid", f"{path} is damaged", "Delete it, and set up again what it held."
            ) from None


def write_json(path: Path, record: JsonObject) -> None:
    """Replace a JSON file atomically, with one that only its owner can read."""
    replace_file(path, json.dumps(record, indent=2).encode())
