"""Markdown memories and note vaults, with their frontmatter and their links."""

import posixpath
import re
from collections.abc import Iterator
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
    def identify(self, request: Request) -> Identity:
        return replace(places.identify(request, "markdown", "notes"), collection=request.machine)

    def acquire(self, run: Run) -> Iterator[Item]:
        for root in run.request.places:
            yield from filed.only_changed(_vault(run, root))

    def normalize(self, raw: Raw) -> Document:
        facts = raw.metadata
        fields, body = facts["fields"], raw.body.strip("\n")
        heading = _HEADING.match(body)
        text = "\n\n".join(filter(None, (text_of(fields.get("description")).strip(), body)))
        return Document(
            text,
            boundaries=[found.start() for found in _HEADING.finditer(_without_code(text))],
            title=text_of(fields.get("title") or fields.get("name")) or (heading and heading[1]) or _stem(raw.id),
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


def _vault(run: Run, root: str) -> Iterator[Item]:
    """One note can supersede another, or be the target of its link, so any change reads them all."""
    notes = [
        each for each in files.walk(root, _IGNORED, folders.IGNORE_FILES) if each.kind == "file" and _is_note(each)
    ]
    if not notes and root == run.request.locator and any(each.path == root for each in files.walk(root)):
        yield places.wrong_kind(run.request, root, "a Markdown file")
    state = fingerprint(repr(notes))
    if notes and filed.positions([root]).get(root) == state:
        yield Unchanged(len(notes))
        return
    index, superseding = _Index(), []
    for entry, text in zip(notes, files.read_texts([each.path for each in notes]), strict=True):
        fields = (split(text.replace("\r\n", "\n"))[0] or {}) if isinstance(text, str) else {}
        index.add(entry.path, [text_of(fields.get("name")), *listed(fields.get("aliases"))])
        superseding += [(entry.path, name) for name in listed(fields.get("supersedes"))]
        yield STILL_WORKING
    superseded = {target for path, name in superseding if (target := index.find(name, path)) != path}
    # One note alone does not show what supersedes it, so it keeps the standing that it has.
    superseded |= {id for id, record in filed.lookup([root]).items() if record.state}
    for item in folders.sync(
        replace(run, full=True), root, lambda entry: _is_note(entry) or "not Markdown", ignore=_IGNORED
    ):
        yield from _note(item, index, superseded) if isinstance(item, Raw) else [item]
        state = "" if isinstance(item, Removed) else state  # A removal may yet be refused.
    yield Position(root, state)


def _note(raw: Raw, index: "_Index", superseded: set[str]) -> Iterator[Item]:
    fields, body = split(raw.body)
    if fields is None:
        log.warning(f"the frontmatter of {raw.id} cannot be read, so it is filed as text")
        yield Skip(raw.id, "bad frontmatter", "filed as text")
    fields = fields or {}
    named: list[tuple[str, Any]] = [
        (text_of(each.get("type")) or "related-to", each.get("to")) for each in objects_of(fields.get("relations"))
    ]
    named += [("supersedes", fields.get("supersedes")), ("mentions", _MENTION.findall(_without_code(body)))]
    links = sorted({(kind, index.find(name, raw.id)) for kind, names in named for name in listed(names)})
    facts = {"fields": fields, "links": links, "superseded": raw.id in superseded}
    yield Raw(
        raw.id,
        body,
        {**raw.metadata, **facts},
        fingerprint(raw.revision + repr(facts)),
        state="superseded" * (raw.id in superseded),
    )


def _without_code(text: str) -> str:
    """Of the same length."""
    return _CODE.sub(lambda code: " " * len(code[0]), text)


def _stem(path: str) -> str:
    return re.sub(r"\.(md|markdown)$", "", posixpath.basename(path), flags=re.IGNORECASE)


class _Index:
    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {}

    def add(self, path: str, names: list[str]) -> None:
        for name in {name.lower() for name in (_stem(path), *names) if name}:
            self._paths.setdefault(name, []).append(path)

    def find(self, name: str, origin: str) -> str:
        """The nearest note of that name or, if there is none yet, where it would be."""
        name, folder = name.strip("[] "), posixpath.dirname(origin)
        paths = self._paths.get(_stem(name).lower(), [])
        paths = [path for path in paths if name.lower() in path.lower()] or paths
        return max(
            paths,
            key=lambda path: (len(posixpath.commonpath([path, origin])), -len(path)),
            default=f"{folder}/{_stem(name)}.md",
        )
