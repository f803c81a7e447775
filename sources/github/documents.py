"""GitHub's objects as documents.

Ids start with the repository's numeric id, and no text has its name, so a rename replaces nothing.
"""

from repositories import Repository

from api import Object, updated
from memcastle_sdk import Document, Link, Raw

_ROOMS = {"repository": "repositories", "issue": "issues", "comment": "issues", "release": "releases"}
IN_A_THREAD = ("comment", "review", "review-comment")


def thread_kind(item: Object) -> str:
    """Of an item in the list of issues, or of the thread that a comment is in."""
    place = (item.get("html_url") or "").split("/")[-2:-1]
    return "pull" if "pull_request" in item or place == ["pull"] else "issue"


def raw(repository: Repository, kind: str, item: Object, number: int | None) -> Raw:
    """Keeps only what is filed, so that a new star or reaction changes no revision."""
    kind = thread_kind(item) if kind == "thread" else kind
    facts = {
        "kind": kind,
        "repo": repository.name,
        "url": item.get("html_url"),
        "author": (item.get("user") or item.get("author") or item.get("owner") or {}).get("login"),
        "occurred_at": item.get("submitted_at") or item.get("published_at") or item.get("created_at"),
        "updated_at": None if kind == "repository" else updated(item) or None,
    }
    body = item.get("description" if kind == "repository" else "body") or ""
    if kind == "repository":
        key = repository.id
        facts |= {"topics": repository.topics, "language": item.get("language")}
        facts |= {"homepage": item.get("homepage"), "state": "archived" if item.get("archived") else "active"}
    elif kind == "release":
        key = str(item["id"])
        facts |= {"title": item.get("name") or item.get("tag_name"), "tag": item.get("tag_name")}
        facts |= {"state": "prerelease" if item.get("prerelease") else "published"}
    elif kind in IN_A_THREAD:
        number = number or int((item.get("issue_url") or item["pull_request_url"]).rpartition("/")[2])
        key = f"{number}/{item['id']}"
        facts |= {"number": number, "thread": thread_kind(item) if kind == "comment" else "pull"}
        facts |= {"state": item.get("state"), "path": item.get("path"), "in_reply_to": item.get("in_reply_to_id")}
    else:
        # A pull request has one id among the issues and another among the pulls, but one number.
        key = str(int(item["number"]))
        merged = item.get("merged_at") or (item.get("pull_request") or {}).get("merged_at")
        labels = [label if isinstance(label, str) else label["name"] for label in item.get("labels") or []]
        facts |= {"number": int(key), "title": item.get("title"), "labels": labels}
        facts |= {"state": "merged" if merged else item.get("state")}
    return Raw(
        f"{repository.id}/{kind}/{key}",
        body.replace("\r\n", "\n").strip(),
        {name: value for name, value in facts.items() if value is not None},
        updated_at=updated(item) or None,
        state=updated(item),
    )


def normalize(raw: Raw) -> Document:
    facts = raw.metadata
    kind, repo = facts["kind"], facts["repo"]
    repository_id = raw.id.partition("/")[0]
    title, heading, links = facts.get("title"), "", []
    if kind == "repository":
        title, heading = repo, f"# {repo}"
    elif kind in IN_A_THREAD:
        author = facts.get("author", "ghost")
        title = f"{kind.replace('-', ' ').capitalize()} by {author} on #{facts['number']}"
        title += f", {facts['path']}" if "path" in facts else ""
        heading = f"Review: {facts.get('state')} by {author}" if kind == "review" else ""
        links = [Link("child-of", f"{repository_id}/{facts['thread']}/{facts['number']}")]
        if "in_reply_to" in facts:
            links.append(Link("replies-to", f"{raw.id.rpartition('/')[0]}/{facts['in_reply_to']}"))
    elif title:
        heading = f"# {title}"
    topics = f"Topics: {', '.join(facts['topics'])}" if facts.get("topics") else ""
    return Document(
        "\n\n".join(part for part in (heading, raw.body, topics) if part),
        title=title,
        room=_ROOMS.get(kind, "pulls"),
        project=repo.partition("/")[2],
        uri=facts.get("url"),
        tags=[
            *("github", kind, f"repo:{repo.lower()}"),
            *(f"label:{label}" for label in facts.get("labels", ())),
            *(f"topic:{topic}" for topic in facts.get("topics", ())),
        ],
        metadata=facts,
        occurred_at=facts.get("occurred_at"),
        links=links,
    )
