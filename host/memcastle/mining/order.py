"""Everything that one run needs to know."""

import hashlib
from dataclasses import dataclass
from typing import Any

from memcastle.config.settings import MiningTable
from memcastle.mining import prepare
from memcastle.model import redaction
from memcastle.model.contract import Request


@dataclass(frozen=True, slots=True)
class Order:
    source: str
    source_version: str
    request: Request
    settings: MiningTable
    kind: dict[str, Any]
    """As the job records it."""
    requested_by: str
    wing: str | None = None
    full: bool = False
    dry_run: bool = False
    yes: bool = False

    @property
    def recipe(self) -> str:
        """All that decides how a document is filed, besides the document."""
        redacting = self.settings.redact and redaction.VERSION
        parts = (self.source_version, prepare.VERSION, self.settings.chunk_chars, redacting)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
