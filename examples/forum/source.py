"""An example: a GraphQL API whose own cursor serves as ours. The API is made up."""

from collections.abc import Iterator

import memcastle_sdk as sdk
from memcastle_sdk import http

QUERY = """query ($after: String) {
  threads(first: 50, after: $after, orderBy: UPDATED) {
    edges { cursor node { id title body url created updated } }
    pageInfo { hasNextPage }
  }
}"""


class Forum(sdk.Source):
    def identify(self, request: sdk.Request) -> sdk.Identity:
        server = http.endpoint().base_url
        return sdk.Identity(server, collection=server, wing="forum", room="threads")

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        after, more = run.cursor, True
        while more:
            reply = http.post("/graphql", {"query": QUERY, "variables": {"after": after}}).json()
            if reply.get("errors"):  # GraphQL reports these with status 200.
                raise sdk.Failed(reply["errors"][0]["message"])
            threads = reply["data"]["threads"]
            for edge in threads["edges"]:
                node = edge["node"]
                yield sdk.Raw(str(node["id"]), node.pop("body"), node, updated_at=node["updated"])
                yield sdk.Checkpoint(after := edge["cursor"])
            more = threads["pageInfo"]["hasNextPage"]

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        node = raw.metadata
        return sdk.Document(raw.body, title=node["title"], uri=node["url"], occurred_at=node["created"])
