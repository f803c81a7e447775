"""Turn GitHub's objects into documents.

Ids start with the repository's numeric id, and no text has its name, so a rename replaces nothing. Likewise a
comment has its thread's title in its own title and not in its text.

A document's `state` has lines, and the first is when its item last changed.
"""

from collections.abc import Mapping
from typing import Any

from references import links_from, names_of
from repositories import Repository
from stamps import updated
from threads import Heading

from api import Object
from memcastle_sdk import Document, Link, Raw, Thread

_ROOMS = {"repository": "repositories", "issue": "issues", "comment": "issues", "release": "releases"}
IN_A_THREAD = ("comment", "review", "review-comment")


def thread_kind(item: Object) -> str:
    """Return `pull` or `issue`, for an item in the list of issues or for the thread that a comment is in."""
    url_parts = (item.get("html_url") or "").split("/")
    has_pull_url = len(url_parts) > 1 and url_parts[-2] == "pull"
    return "pull" if "pull_request" in item or has_pull_url else "issue"


def raw(repository: Repository, kind: str, item: Object, number: int | None) -> Raw:
    """Return the raw document of an object. It keeps only what is filed, so a new star or reaction changes no revision.

    The kind `thread` stands for an issue or a pull request, whichever the item is. `number` is that of the thread
    that a comment or review is in, if the caller knows it.
    """
    if kind == "thread":
        kind = thread_kind(item)
    author = item.get("user") or item.get("author") or item.get("owner") or {}
    facts = {
        "kind": kind,
        "repo": repository.name,
        "url": item.get("html_url"),
        "author": author.get("login"),
        "occurred_at": item.get("submitted_at") or item.get("published_at") or item.get("created_at"),
    }
    updated_at = updated(item)
    if updated_at and kind != "repository":
        facts["updated_at"] = updated_at
    body = item.get("description" if kind == "repository" else "body") or ""
    state = updated_at
    if kind == "repository":
        key = repository.id
        facts |= _repository_facts(item, repository.topics)
    elif kind == "release":
        key = str(item["id"])
        facts |= _release_facts(item)
    elif kind in IN_A_THREAD:
        number = number or _thread_number(item)
        key = f"{number}/{item['id']}"
        facts |= _comment_facts(item, kind, number)
    else:
        # A pull request has one id among the issues and another among the pulls, but one number.
        number = int(item["number"])
        key = str(number)
        facts |= _thread_facts(item, number)
        state = Heading.of(facts).as_state()
    return Raw(
        f"{repository.id}/{kind}/{key}",
        body.replace("\r\n", "\n").strip(),
        {name: value for name, value in facts.items() if value is not None},
        updated_at=updated_at or None,
        state=state,
    )


def under_heading(comment: Raw, heading: Heading) -> Raw:
    """Return a comment or a review with its thread's title, labels and state."""
    facts = {**comment.metadata, "thread_labels": list(heading.labels)}
    if heading.title:
        facts["thread_title"] = heading.title
    if heading.state:
        facts["thread_state"] = heading.state
    state = f"{comment.state}\n{heading.digest}"
    return Raw(comment.id, comment.body, facts, updated_at=comment.updated_at, state=state)


def _repository_facts(item: Object, topics: list[str]) -> Object:
    return {
        "topics": topics,
        "language": item.get("language"),
        "homepage": item.get("homepage"),
        "state": "archived" if item.get("archived") else "active",
    }


def _release_facts(item: Object) -> Object:
    return {
        "title": item.get("name") or item.get("tag_name"),
        "tag": item.get("tag_name"),
        "state": "prerelease" if item.get("prerelease") else "published",
    }


def _thread_number(comment: Object) -> int:
    thread_url = comment.get("issue_url") or comment["pull_request_url"]
    return int(thread_url.rpartition("/")[2])


def _comment_facts(item: Object, kind: str, number: int) -> Object:
    return {
        "number": number,
        "thread": thread_kind(item) if kind == "comment" else "pull",
        "state": item.get("state"),
        "path": item.get("path"),
        "in_reply_to": item.get("in_reply_to_id"),
    }


def _thread_facts(item: Object, number: int) -> Object:
    title = item.get("title")
    merged = item.get("merged_at") or (item.get("pull_request") or {}).get("merged_at")
    labels = [label if isinstance(label, str) else label["name"] for label in item.get("labels") or []]
    return {
        "number": number,
        "title": None if title is None else str(title),
        "labels": [label for label in labels if isinstance(label, str)],
        "state": "merged" if merged else item.get("state"),
    }


def normalize(raw: Raw) -> Document:
    """Turn what `raw` returned into a document, with a heading, tags, its thread and its links."""
    facts = raw.metadata
    kind = facts["kind"]
    repo = facts["repo"]
    title = facts.get("title")
    heading = ""
    links = []
    thread = None
    if kind == "repository":
        title = repo
        heading = f"# {repo}"
    elif kind in IN_A_THREAD:
        author = facts.get("author", "ghost")  # GitHub's name for a deleted account.
        title = f"{kind.replace('-', ' ').capitalize()} by {author} on #{facts['number']}"
        if "path" in facts:
            title += f", {facts['path']}"
        if "thread_title" in facts:
            title = f"{facts['thread_title']} — {title}"
        if kind == "review":
            heading = f"Review: {facts.get('state')} by {author}"
        thread = Thread(_thread_id(raw), facts.get("thread_title"))
        links = _comment_links(raw) + links_from(raw, raw.body)
    else:
        heading = f"# {title}" if title else ""
        links = links_from(raw, f"{heading}\n\n{raw.body}")
        if kind != "release":
            thread = Thread(raw.id, title, place=0)
            links += names_of(raw)
    topics = f"Topics: {', '.join(facts['topics'])}" if facts.get("topics") else ""
    return Document(
        "\n\n".join(part for part in (heading, raw.body, topics) if part),
        title=title,
        room=_ROOMS.get(kind, "pulls"),
        project=repo.partition("/")[2],
        uri=facts.get("url"),
        tags=_tags(facts),
        metadata=facts,
        occurred_at=facts.get("occurred_at"),
        links=links,
        thread=thread,
    )


def _tags(facts: Mapping[str, Any]) -> list[str]:
    kind = facts["kind"]
    tags = ["github", kind, f"repo:{facts['repo'].lower()}"]
    labels = facts.get("labels") or facts.get("thread_labels") or ()
    tags += [f"label:{label}" for label in labels]
    tags += [f"topic:{topic}" for topic in facts.get("topics", ())]
    thread_state = facts.get("state") if kind in ("issue", "pull") else facts.get("thread_state")
    if thread_state:
        tags.append(f"state:{thread_state}")
    return tags


def _thread_id(comment: Raw) -> str:
    """Return the id of the document that opens a comment's thread."""
    repository_id = comment.id.partition("/")[0]
    return f"{repository_id}/{comment.metadata['thread']}/{comment.metadata['number']}"


def _comment_links(comment: Raw) -> list[Link]:
    """Link a comment or a review to its thread, and to the comment that it answers."""
    facts = comment.metadata
    links = [Link("child-of", _thread_id(comment))]
    if "in_reply_to" in facts:
        thread_prefix = comment.id.rpartition("/")[0]
        links.append(Link("replies-to", f"{thread_prefix}/{facts['in_reply_to']}"))
    return links
