"""Where this machine keeps what it has seen of each registry. It imports little, since every mine may read there."""

import hashlib
from pathlib import Path

from memcastle.config.config import Config


def registry_state_file(location: str, config: Config) -> Path:
    """Return the file in which this machine remembers what it has seen of a registry."""
    digest = hashlib.sha256(location.encode()).hexdigest()
    return config.sources_dir / ".registries" / f"{digest[:16]}.json"
