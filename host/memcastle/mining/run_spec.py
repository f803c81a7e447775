"""What one run is asked to do, and the keys and hashes that follow from that."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from memcastle.config.settings import MiningTable
from memcastle.model import limits, redaction
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity, Request
from memcastle.model.filing import Filer
from memcastle.model.frozen import frozen
from memcastle.model.identities import SourceKey
from memcastle.model.names import fits_a_key
from memcastle.model.text import shorten

PREPARING_VERSION = 2
"""Raise it when `prepare` would file the same document differently, and all will be processed again."""


class Part(NamedTuple):
    """One item of all that a request names, such as the transcript of one session."""

    locator: str
    places: tuple[str, ...]
    """The paths to read for it, which lie within the request's."""


@frozen
class RunSpec:
    """Everything that one run needs to know: its source, its request, the settings and the user's flags."""

    source: str
    source_version: str
    request: Request
    settings: MiningTable
    wing: str | None = None
    full: bool = False
    dry_run: bool = False
    yes: bool = False
    """Retire documents without asking, however many they are."""
    account: str | None = None
    """A named account that the source knows nothing of."""
    is_local: bool = False
    """The source reads what lies on this machine, so its cursor belongs to the machine too."""
    sign_in_help: str = ""
    """What to tell the user if the server asks for a credential."""
    home: Path | None = None
    """The user's home folder, if the working directories that the source names may be on this machine."""
    has_lasting_state: bool = False
    """The source wants the states of stale documents too."""
    has_borrowed_name: bool = False
    """The source is a package with the name of a bundled one, whose text would count as the user's own."""
    only: Part | None = None
    """Read just this part. It is filed under the identity of the whole request, whose bookmark stays as it is."""

    @property
    def request_to_read(self) -> Request:
        """The request that the source gets when it is asked for pages."""
        if self.only is None:
            return self.request
        return self.request._replace(locator=self.only.locator, places=self.only.places)

    def key(self, identity: Identity) -> SourceKey:
        """Return the key under which an identity's cursor is saved."""
        clean = Cleaner(self.settings.redact)
        machine = self.request.machine if self.is_local else None
        account = shorten(clean.key(identity.account), limits.ID_CHARS) if identity.account else None
        return SourceKey(self.source, account, clean.key(identity.locator), machine)

    def filer(self, key: SourceKey, collection: str, wing: str) -> Filer:
        """Return who files this run's documents, and how. A collection whose name is too long goes by its hash."""
        if not fits_a_key(collection):
            collection = hashlib.sha256(collection.encode()).hexdigest()
        return Filer(
            source_id=key.id,
            source=key.source,
            collection=collection,
            recipe=self.recipe,
            wing=wing,
            wing_is_chosen=bool(self.wing),
            locator=key.locator,
            has_lasting_state=self.has_lasting_state,
            has_outside_text=self.has_borrowed_name,
        )

    def apply_account(self, identity: Identity) -> Identity:
        """Add `account` to a source's identity, so that the account gets a cursor and a collection of its own."""
        if self.account is None:
            return identity
        account = f"account={self.account}"
        if identity.account:
            account += f" {identity.account}"
        return identity._replace(account=account, collection=f"{identity.collection} ({self.account})")

    @property
    def recipe(self) -> str:
        """A hash of all that decides how a document is cut and, after a colon, one of how it is labelled.

        Every document stores it. What is hashed is a `repr`, so even None in place of False would have every
        palace process all its documents again.
        """
        redaction_version = redaction.VERSION if self.settings.redact else False
        cutting = (self.source_version, PREPARING_VERSION, self.settings.chunk_chars, redaction_version)
        project_name = self.request.project.name if self.request.project else None
        return f"{_short_hash(cutting)}:{_short_hash(project_name)}"


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
