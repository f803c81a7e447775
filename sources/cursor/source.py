"""Mine Cursor's chats, from the editor's databases and from its agents' transcripts."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from filing import settle
from workspaces import Workspaces

from memcastle_sdk import Document, Identity, Item, Raw, Request, Run, Source, conversations, filed, log, places, sqlite
from memcastle_sdk.exchanges import Wanted
from memcastle_sdk.files import Entry
from reading import Reading

_SIDECARS = ("node_modules/", "extensions/", "History/", "agent-tools/", "terminals/", "mcps/")
_DATABASE_SUFFIXES = (".vscdb", ".db", ".sqlite", ".sqlite3")
_TRANSCRIPT_SUFFIXES = (".jsonl", ".txt")
_BELOW_HOME = re.compile(
    r"(?:/\.config|/Library/Application Support)?/Cursor/User/(?:global|workspace)Storage/.*"
    r"|(?:/\.cursor)?/projects/[^/]+/(?:agent-transcripts|\.workspace-\w+)$"
)


class Cursor(Source):
    """Files each exchange of a Cursor chat as a document."""

    def identify(self, request: Request) -> Identity:
        identity = places.identify(request, "cursor", "sessions", Wanted.of(request).account)
        if request.locator is not None:
            return identity
        # Each new project adds default places, which must not make it another identity.
        homes = [_BELOW_HOME.sub("", place) for place in request.places]
        return replace(identity, locator=posixpath.commonpath(homes))

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_read_places(run), settle)

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _read_places(run: Run) -> Iterator[Item]:
    """Read the databases first, so that a transcript files nothing that they would at once replace."""
    request = run.request
    entries = yield from places.listed(request, _SIDECARS)
    databases = [entry for entry in entries if entry.path.lower().endswith(_DATABASE_SUFFIXES)]
    transcripts = [entry for entry in entries if entry.path.lower().endswith(_TRANSCRIPT_SUFFIXES)]
    if [entry.path for entry in entries] == [request.locator]:  # The file that the user named may have any name.
        databases = [entry for entry in entries if _is_database(entry)]
        transcripts = [] if databases else entries
    # A hook's run lists one transcript, but may read all that its identity covers.
    workspaces = Workspaces([*run.identity.covers, *(entry.path for entry in entries)])
    reading = Reading(request, workspaces)
    total = len(databases) + len(transcripts)
    for number, entry in enumerate(databases):
        log.progress(number, total)
        yield from reading.database(entry.path)
    saved = filed.positions([entry.path for entry in transcripts])
    for number, entry in enumerate(transcripts, len(databases)):
        log.progress(number, total)
        yield from reading.transcript(entry, saved.get(entry.path))


def _is_database(entry: Entry) -> bool:
    if not sqlite.may_be_database(entry):
        return False
    try:
        sqlite.connect(entry.path).close()
    except sqlite.DatabaseError as error:
        return error.reason != sqlite.NOT_A_DATABASE
    return True
