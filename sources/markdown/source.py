"""Mine Markdown memories and note vaults, with their frontmatter and their links."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import notes
from frontmatter import split
from index import Index, is_note

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Identity,
    Item,
    Position,
    Raw,
    Removed,
    Request,
    Run,
    Skip,
    Source,
    Unchanged,
    filed,
    files,
    folders,
    log,
    places,
)
from memcastle_sdk.blobs import without_blobs
from memcastle_sdk.files import Entry
from memcastle_sdk.values import fingerprint

_IGNORED = (".*/", "*.embedding", "*.tmp", "node_modules/")


class Markdown(Source):
    """Files each note as a document, linked to the notes that it names."""

    def identify(self, request: Request) -> Identity:
        identity = places.identify(request, "markdown", "notes")
        return replace(identity, collection=request.machine)  # Ids are paths.

    def acquire(self, run: Run) -> Iterator[Item]:
        for root in run.request.places:
            yield from filed.only_changed(_read_vault(run, root))

    def normalize(self, raw: Raw) -> Document:
        return notes.document(raw)


def _choose(entry: Entry) -> bool | str:
    return True if is_note(entry.path) else "not Markdown"


def _read_vault(run: Run, root: str) -> Iterator[Item]:
    """Yield every note under `root`, unless none has changed.

    One note can supersede another, or be the target of its link, so any change reads them all.
    """
    listing = files.walk(root, _IGNORED, folders.IGNORE_FILES)
    entries = [entry for entry in listing if entry.kind == "file" and is_note(entry.path)]
    if not entries and root == run.request.locator and _is_one_file(root):
        yield places.wrong_kind(run.request, root, "a Markdown file")
    state = fingerprint(repr(entries))
    if entries and filed.positions([root]).get(root) == state:
        yield Unchanged(len(entries))
        return
    index, superseded = yield from _survey(root, entries)
    # One note alone does not show what supersedes it, so it keeps the standing that it has.
    superseded |= {id for id, record in filed.lookup([root]).items() if record.state}
    for item in folders.sync(replace(run, full=True), root, _choose, ignore=_IGNORED):
        if isinstance(item, Raw):
            yield from _parse_note(item, index, superseded)
        else:
            yield item
        if isinstance(item, Removed):
            state = ""  # A removal may yet be refused, so the next run must look again.
    yield Position(root, state)


def _is_one_file(root: str) -> bool:
    return any(entry.path == root for entry in files.walk(root))


def _survey(root: str, entries: list[Entry]) -> Generator[Item, None, tuple[Index, set[str]]]:
    """Read all the frontmatter, and return an index of the notes and the paths of those that are superseded."""
    index = Index(root)
    superseding: dict[str, Any] = {}  # The field `supersedes`, by the path of its note.
    texts = files.read_texts([entry.path for entry in entries])
    for entry, text in zip(entries, texts, strict=True):
        fields = None
        if isinstance(text, str):
            fields, _ = split(folders.with_line_feeds(text))
        fields = fields or {}
        index.add(entry.path, notes.aliases(fields))
        if "supersedes" in fields:
            superseding[entry.path] = fields["supersedes"]
        yield STILL_WORKING
    superseded: set[str] = set()
    for path, names in superseding.items():
        superseded.update(target for target in notes.named_notes(names, path, index) if target != path)
    return index, superseded


def _parse_note(raw: Raw, index: Index, superseded: set[str]) -> Iterator[Item]:
    """Yield a file's raw document again, with its frontmatter and its links moved into the metadata."""
    fields, body = split(raw.body)
    if fields is None:
        log.warning(f"the frontmatter of {raw.id} cannot be read, so it is filed as text")
        yield Skip(raw.id, "bad frontmatter", "filed as text")
        fields = {}
    body = without_blobs(body)
    links = set(notes.links(fields, body, raw.id, index))
    is_superseded = raw.id in superseded
    facts = {"fields": fields, "links": sorted(links), "superseded": is_superseded}
    yield Raw(
        raw.id,
        body,
        {**raw.metadata, **facts, "has_text": bool(raw.body.strip())},
        revision=fingerprint(raw.revision + repr(facts)),
        state="superseded" if is_superseded else "",
    )
