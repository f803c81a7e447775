"""Turn GitHub's objects into documents.

Ids start with the repository's numeric id, and no text has its name, so a rename replaces nothing.
"""

from repositories import Repository

from api import Object, updated
from memcastle_sdk import Document, Link, Raw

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
    return Raw(
        f"{repository.id}/{kind}/{key}",
        body.replace("\r\n", "\n").strip(),
        {name: value for name, value in facts.items() if value is not None},
        updated_at=updated_at or None,
        state=updated_at,
    )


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
    merged = item.get("merged_at") or (item.get("pull_request") or {}).get("merged_at")
    labels = [label if isinstance(label, str) else label["name"] for label in item.get("labels") or []]
    return {
        "number": number,
        "title": item.get("title"),
        "labels": labels,
        "state": "merged" if merged else item.get("state"),
    }


def normalize(raw: Raw) -> Document:
    """Turn what `raw` returned into a document, with a heading, tags, and links to the thread that it is in."""
    facts = raw.metadata
    kind = facts["kind"]
    repo = facts["repo"]
    title = facts.get("title")
    heading = ""
    links = []
    if kind == "repository":
        title = repo
        heading = f"# {repo}"
    elif kind in IN_A_THREAD:
        author = facts.get("author", "ghost")  # GitHub's name for a deleted account.
        title = f"{kind.replace('-', ' ').capitalize()} by {author} on #{facts['number']}"
        if "path" in facts:
            title += f", {facts['path']}"
        if kind == "review":
            heading = f"Review: {facts.get('state')} by {author}"
        links = _comment_links(raw)
    elif title:
        heading = f"# {title}"
    topics = f"Topics: {', '.join(facts['topics'])}" if facts.get("topics") else ""
    tags = ["github", kind, f"repo:{repo.lower()}"]
    tags += [f"label:{label}" for label in facts.get("labels", ())]
    tags += [f"topic:{topic}" for topic in facts.get("topics", ())]
    return Document(
        "\n\n".join(part for part in (heading, raw.body, topics) if part),
        title=title,
        room=_ROOMS.get(kind, "pulls"),
        project=repo.partition("/")[2],
        uri=facts.get("url"),
        tags=tags,
        metadata=facts,
        occurred_at=facts.get("occurred_at"),
        links=links,
    )


def _comment_links(comment: Raw) -> list[Link]:
    """Link a comment or a review to its thread, and to the comment that it answers."""
    facts = comment.metadata
    repository_id = comment.id.partition("/")[0]
    links = [Link("child-of", f"{repository_id}/{facts['thread']}/{facts['number']}")]
    if "in_reply_to" in facts:
        thread_prefix = comment.id.rpartition("/")[0]
        links.append(Link("replies-to", f"{thread_prefix}/{facts['in_reply_to']}"))
    return links
