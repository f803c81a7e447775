"""Everything that one run needs to know."""

import hashlib
from dataclasses import dataclass

from memcastle.config.settings import MiningTable
from memcastle.mining import prepare
from memcastle.model import redaction
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity, Request
from memcastle.model.filing import Filer
from memcastle.model.identities import SourceKey
from memcastle.model.names import fits_a_key


@dataclass(frozen=True, slots=True)
class RunSpec:
    source: str
    source_version: str
    request: Request
    settings: MiningTable
    wing: str | None = None
    full: bool = False
    dry_run: bool = False
    yes: bool = False
    account: str | None = None
    """A named account that the source knows nothing of."""

    is_local: bool = False

    def key(self, identity: Identity) -> SourceKey:
        clean = Cleaner(self.settings.redact)
        machine = self.request.machine if self.is_local else None
        return SourceKey(self.source, clean.label(identity.account), clean(identity.locator), machine)

    def filer(self, key: SourceKey, collection: str, wing: str) -> Filer:
        if not fits_a_key(collection):
            collection = hashlib.sha256(collection.encode()).hexdigest()
        return Filer(key.id, key.source, collection, self.recipe, wing, bool(self.wing), key.locator)

    def scoped(self, identity: Identity) -> Identity:
        """Such an account gets a cursor and a collection of its own."""
        if self.account is None:
            return identity
        account = " ".join(filter(None, (f"account={self.account}", identity.account)))
        return identity._replace(account=account, collection=f"{identity.collection} ({self.account})")

    @property
    def recipe(self) -> str:
        """All that decides how a document is cut and, after the colon, how it is labelled."""
        redacting = self.settings.redact and redaction.VERSION
        parts = (self.source_version, prepare.VERSION, self.settings.chunk_chars, redacting)
        project = self.request.project and self.request.project.name
        return ":".join(hashlib.sha256(repr(each).encode()).hexdigest()[:8] for each in (parts, project))
