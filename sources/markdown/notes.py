"""Turn a note's frontmatter and body into its links, and into the document that is filed."""

from collections.abc import Iterator
from typing import Any

import syntax
from frontmatter import as_lines, listed, texts_in, unquoted_links
from index import Index, fold, stem

from memcastle_sdk import Document, Link, Raw, Thread
from memcastle_sdk.blobs import without_blobs
from memcastle_sdk.conversations import instant
from memcastle_sdk.jsonstreams import objects_of, text_of

Fields = dict[str, Any]


def aliases(fields: Fields) -> list[str]:
    """Return the names that a note has beside that of its file."""
    return listed([fields.get("name")]) + listed(fields.get("aliases")) + listed(fields.get("alias"))


def named_notes(value: Any, origin: str, index: Index) -> list[str]:
    """Return the paths of the notes that a field such as `supersedes` names, with or without brackets."""
    is_wikilink = isinstance(value, str) and value.count("[[") == 1 and value.startswith("[[") and value.endswith("]]")
    words = [value] if is_wikilink else listed(value)  # A comma between the brackets is part of the name.
    names = [syntax.wikilink_name(word.strip("[] ")) for word in words]
    paths = [index.by_name(name, origin) for name in names if name]
    return [path for path in paths if path]


def links(fields: Fields, body: str, origin: str, index: Index) -> Iterator[tuple[str, str]]:
    """Yield the kind and the target's path of each link that the note at `origin` makes."""
    for relation in objects_of(fields.get("relations")):
        kind = text_of(relation.get("type")) or "related-to"
        for path in named_notes(relation.get("to"), origin, index):
            yield kind, path
    for path in named_notes(fields.get("supersedes"), origin, index):
        yield "supersedes", path

    properties = _without_typed_links(fields)
    texts = [body, *texts_in(properties), *unquoted_links(properties)]
    for text in texts:
        for name, is_path in syntax.targets(syntax.without_code(text)):
            target = index.by_path(name, origin) if is_path else index.by_name(name, origin)
            if target:
                yield "mentions", target


def _without_typed_links(fields: Fields) -> Fields:
    """Return the fields but for `supersedes`, and for `relations` if each of those has a target."""
    others = {key: value for key, value in fields.items() if key != "supersedes"}
    relations = fields.get("relations")
    if relations == [relation for relation in objects_of(relations) if "to" in relation]:
        del others["relations"]
    return others


def document(raw: Raw) -> Document:
    """Lay out a note: its description, its body, and then whatever else should find it."""
    facts = raw.metadata
    fields = facts["fields"]
    body = raw.body.strip("\n")
    title = _title(fields, body) or stem(raw.id)
    description = text_of(fields.get("description")).strip()
    footer = without_blobs(_footer(fields, title, stem(raw.id)))
    parts = [description, body, footer]
    if not description and not body.strip():
        # An emptied file must stay blank, which retires it. A note of only frontmatter gets its title for a body.
        parts = [title, footer] if facts["has_text"] else []
    text = "\n\n".join(part for part in parts if part)
    return Document(
        text,
        boundaries=[heading.start() for heading in syntax.HEADING.finditer(syntax.without_code(text))],
        title=title,
        room=text_of(fields.get("type")) or None,
        name=facts["path"],
        project=facts["project"],
        kind="file",
        uri=raw.id,
        tags=_tags(fields, body),
        metadata={**fields, "path": raw.id},
        occurred_at=instant(fields.get(_date_key(fields))) or facts["modified"],
        links=[Link(*link) for link in facts["links"]],
        superseded=facts["superseded"],
        thread=Thread(raw.id),  # By default, a `child-of` link would make it part of the other note's thread.
    )


def _title(fields: Fields, body: str) -> str:
    heading = syntax.HEADING.match(body)
    return text_of(fields.get("title") or fields.get("name")) or (heading[1] if heading else "")


def _date_key(fields: Fields) -> str:
    """Return the key of the field that dates the note."""
    return "date" if fields.get("date") else "created"


def _footer(fields: Fields, title: str, file_name: str) -> str:
    """Return a line for each property, and for the file's name, that a search would not find otherwise.

    Typed links and the note's date are left out, so that changing only those replaces no drawer.
    """
    properties = _without_typed_links(fields)
    if isinstance(properties.get("description"), str):
        del properties["description"]
    if instant(properties.get(_date_key(fields))):
        del properties[_date_key(fields)]
    for key in ("title", "name"):
        if properties.get(key) == title:
            del properties[key]
    lines = list(as_lines(properties))
    if fold(file_name) != fold(title):
        lines.append(f"file: {file_name}")
    return "\n".join(lines)


def _tags(fields: Fields, body: str) -> list[str]:
    """Return the tags of the frontmatter and of the body. Of two that differ only in letter case, the first stays."""
    words = listed(fields.get("tags"), ", ") + listed(fields.get("tag"), ", ")
    tags: dict[str, str] = {}
    for word in words + syntax.hashtags(syntax.without_code(body)):
        tag = word.lstrip("#")
        tags.setdefault(fold(tag), tag)
    return list(tags.values())
