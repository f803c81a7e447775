"""An example: a per-tenant API with Basic authentication, paged by offset. The API is made up."""

from collections.abc import Iterator

import memcastle_sdk as sdk
from memcastle_sdk import filed, http


class Tracker(sdk.Source):
    def identify(self, request: sdk.Request) -> sdk.Identity:
        if not (key := (request.locator or "").upper()).isalnum():
            raise sdk.InvalidInput("no project was named", "Run `memcastle mine tracker KEY`.")
        tenant = http.endpoint().base_url
        return sdk.Identity(key, collection=tenant, wing="tracker", room=key.lower(), account=tenant)

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        return filed.only_changed(self._tickets(run.identity.locator, run.cursor or ""))

    def _tickets(self, project: str, since: str) -> Iterator[sdk.Item]:
        start = 0
        while True:
            found = http.get("/search", {"project": project, "since": since, "startAt": start}).json()
            for ticket in found["tickets"]:
                facts = {key: ticket[key] for key in ("title", "url", "created")}
                yield sdk.Raw(str(ticket["id"]), ticket["body"], facts, updated_at=ticket["updated"])
            if not found["tickets"]:
                return
            yield sdk.Checkpoint(found["tickets"][-1]["updated"])
            if (start := start + len(found["tickets"])) >= found["total"]:
                return

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        facts = raw.metadata
        text = f"# {facts['title']}\n\n{raw.body}"
        return sdk.Document(text, title=facts["title"], uri=facts["url"], occurred_at=facts["created"])
