"""Mine the posts of a paged API. The host adds the credential, and retries what fails."""

from collections.abc import Iterator

import memcastle_sdk as sdk
from memcastle_sdk import filed, http


class Posts(sdk.Source):
    """Files each post as a document. The cursor is the time at which the last one was updated."""

    def identify(self, request: sdk.Request) -> sdk.Identity:
        server = http.endpoint().base_url
        return sdk.Identity(server, collection=server, wing="my-source", room="posts")

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        # Asking from the last time that was seen brings that post again; this leaves it out.
        return filed.only_changed(self._posts(run.cursor))

    def _posts(self, since: str | None) -> Iterator[sdk.Item]:
        reply = http.get("/posts", {"sort": "updated", "since": since or ""})
        while True:
            for post in reply.json():
                facts = {key: post[key] for key in ("title", "url", "created")}
                yield sdk.Raw(str(post["id"]), post["body"], facts, updated_at=post["updated"])
                since = post["updated"]
            yield sdk.Checkpoint(since)
            if not reply.next_url:
                return
            reply = http.get(reply.next_url)

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        facts = raw.metadata
        text = f"# {facts['title']}\n\n{raw.body}"
        return sdk.Document(text, title=facts["title"], uri=facts["url"], occurred_at=facts["created"])
