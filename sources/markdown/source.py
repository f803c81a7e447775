"""Mine Markdown memories and note vaults, with their frontmatter and their links."""

import posixpath
import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from frontmatter import listed, split

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Identity,
    Item,
    Link,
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
from memcastle_sdk.conversations import instant
from memcastle_sdk.files import Entry
from memcastle_sdk.jsonstreams import objects_of, text_of
from memcastle_sdk.values import fingerprint

_IGNORED = (".*/", "*.embedding", "*.tmp", "node_modules/")
_CODE = re.compile(r"^(```|~~~).*?^\1|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_MENTION = re.compile(r"(?<!!)\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+)", re.MULTILINE)


class Markdown(Source):
    """Files each note as a document, linked to the notes that it names."""

    def identify(self, request: Request) -> Identity:
        identity = places.identify(request, "markdown", "notes")
        return replace(identity, collection=request.machine)  # Ids are paths.

    def acquire(self, run: Run) -> Iterator[Item]:
        for root in run.request.places:
            yield from filed.only_changed(_read_vault(run, root))

    def normalize(self, raw: Raw) -> Document:
        facts = raw.metadata
        fields = facts["fields"]
        body = raw.body.strip("\n")
        description = text_of(fields.get("description")).strip()
        text = "\n\n".join(part for part in (description, body) if part)
        heading = _HEADING.match(body)
        title = text_of(fields.get("title") or fields.get("name"))
        if not title:
            title = heading[1] if heading else _stem(raw.id)
        return Document(
            text,
            boundaries=[found.start() for found in _HEADING.finditer(_without_code(text))],
            title=title,
            room=text_of(fields.get("type")) or None,
            name=facts["path"],
            project=facts["project"],
            kind="file",
            uri=raw.id,
            tags=[tag.lstrip("#") for tag in listed(fields.get("tags"), ", ")],
            metadata={**fields, "path": raw.id},
            occurred_at=instant(fields.get("date") or fields.get("created")) or facts["modified"],
            links=[Link(*link) for link in facts["links"]],
            superseded=facts["superseded"],
        )


def _is_note(entry: Entry) -> bool:
    return entry.path.lower().endswith((".md", ".markdown"))


def _choose(entry: Entry) -> bool | str:
    return True if _is_note(entry) else "not Markdown"


def _read_vault(run: Run, root: str) -> Iterator[Item]:
    """Yield every note under `root`, unless none has changed.

    One note can supersede another, or be the target of its link, so any change reads them all.
    """
    listing = files.walk(root, _IGNORED, folders.IGNORE_FILES)
    notes = [entry for entry in listing if entry.kind == "file" and _is_note(entry)]
    if not notes and root == run.request.locator and _is_one_file(root):
        yield places.wrong_kind(run.request, root, "a Markdown file")
    state = fingerprint(repr(notes))
    if notes and filed.positions([root]).get(root) == state:
        yield Unchanged(len(notes))
        return
    index, superseded = yield from _survey(notes)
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


def _survey(notes: list[Entry]) -> Generator[Item, None, tuple["_Index", set[str]]]:
    """Read all the frontmatter, and return an index of the notes and the paths of those that are superseded."""
    index = _Index()
    superseding: list[tuple[str, str]] = []  # A note's path, and a name that it supersedes.
    texts = files.read_texts([entry.path for entry in notes])
    for entry, text in zip(notes, texts, strict=True):
        fields = None
        if isinstance(text, str):
            fields, _ = split(text.replace("\r\n", "\n"))
        fields = fields or {}
        index.add(entry.path, [text_of(fields.get("name")), *listed(fields.get("aliases"))])
        superseding += [(entry.path, name) for name in listed(fields.get("supersedes"))]
        yield STILL_WORKING
    superseded = set()
    for path, name in superseding:
        target = index.find(name, path)
        if target != path:
            superseded.add(target)
    return index, superseded


def _parse_note(raw: Raw, index: "_Index", superseded: set[str]) -> Iterator[Item]:
    """Yield a file's raw document again, with its frontmatter and its links moved into the metadata."""
    fields, body = split(raw.body)
    if fields is None:
        log.warning(f"the frontmatter of {raw.id} cannot be read, so it is filed as text")
        yield Skip(raw.id, "bad frontmatter", "filed as text")
        fields = {}
    links = {(kind, index.find(name, raw.id)) for kind, name in _references(fields, body)}
    is_superseded = raw.id in superseded
    facts = {"fields": fields, "links": sorted(links), "superseded": is_superseded}
    yield Raw(
        raw.id,
        body,
        {**raw.metadata, **facts},
        revision=fingerprint(raw.revision + repr(facts)),
        state="superseded" if is_superseded else "",
    )


def _references(fields: dict[str, Any], body: str) -> Iterator[tuple[str, str]]:
    """Yield the kind of each link that a note makes, and the name that it gives for the target."""
    for relation in objects_of(fields.get("relations")):
        kind = text_of(relation.get("type")) or "related-to"
        for name in listed(relation.get("to")):
            yield kind, name
    for name in listed(fields.get("supersedes")):
        yield "supersedes", name
    for name in listed(_MENTION.findall(_without_code(body))):
        yield "mentions", name


def _without_code(text: str) -> str:
    """Replace code with as many spaces, so that offsets stay the same."""
    return _CODE.sub(lambda code: " " * len(code[0]), text)


def _stem(path: str) -> str:
    return re.sub(r"\.(md|markdown)$", "", posixpath.basename(path), flags=re.IGNORECASE)


class _Index:
    """Finds a note by its file's name, its `name` or one of its `aliases`, in any letter case."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {}

    def add(self, path: str, names: list[str]) -> None:
        for name in {name.lower() for name in (_stem(path), *names) if name}:
            self._paths.setdefault(name, []).append(path)

    def find(self, name: str, origin: str) -> str:
        """Return the path of the note of that name nearest to `origin` or, if there is none yet, where it would be."""
        name = name.strip("[] ")
        stem = _stem(name)
        paths = self._paths.get(stem.lower())
        if not paths:
            return f"{posixpath.dirname(origin)}/{stem}.md"
        # A name with a folder in it, such as `people/ada`, narrows the choice.
        paths = [path for path in paths if name.lower() in path.lower()] or paths
        return max(paths, key=lambda path: (len(posixpath.commonpath([path, origin])), -len(path)))
