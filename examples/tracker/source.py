"""An example: a per-tenant API with Basic authentication, paged by offset. The API is made up."""

from collections.abc import Iterator

import memcastle_sdk as sdk
from memcastle_sdk import filed, http


class Tracker(sdk.Source):
    """Files each ticket of one project as a document. The cursor is the time at which the last one was updated."""

    def identify(self, request: sdk.Request) -> sdk.Identity:
        key = (request.locator or "").upper()
        if not key.isalnum():
            raise sdk.InvalidInput("no project was named", "Run `memcastle mine tracker KEY`.")
        tenant = http.endpoint().base_url
        return sdk.Identity(key, collection=tenant, wing="tracker", room=key.lower(), account=tenant)

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        return filed.only_changed(self._tickets(run.identity.locator, run.cursor or ""))

    def _tickets(self, project: str, since: str) -> Iterator[sdk.Item]:
        start = 0
        while True:
            page = http.get("/search", {"project": project, "since": since, "startAt": start}).json()
            tickets = page["tickets"]
            for ticket in tickets:
                facts = {key: ticket[key] for key in ("title", "url", "created")}
                yield sdk.Raw(str(ticket["id"]), ticket["body"], facts, updated_at=ticket["updated"])
            if not tickets:
                return
            yield sdk.Checkpoint(tickets[-1]["updated"])
            start += len(tickets)
            if start >= page["total"]:
                return

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        facts = raw.metadata
        text = f"# {facts['title']}\n\n{raw.body}"
        return sdk.Document(text, title=facts["title"], uri=facts["url"], occurred_at=facts["created"])
