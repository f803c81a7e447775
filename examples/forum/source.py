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
    """Files each thread as a document."""

    def identify(self, request: sdk.Request) -> sdk.Identity:
        server = http.endpoint().base_url
        return sdk.Identity(server, collection=server, wing="forum", room="threads")

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        after = run.cursor
        while True:
            reply = http.post("/graphql", {"query": QUERY, "variables": {"after": after}}).json()
            if reply.get("errors"):  # GraphQL reports these with status 200.
                raise sdk.Failed(reply["errors"][0]["message"])
            threads = reply["data"]["threads"]
            for edge in threads["edges"]:
                node = edge["node"]
                body = node.pop("body")  # The other fields are the metadata.
                yield sdk.Raw(str(node["id"]), body, node, updated_at=node["updated"])
                after = edge["cursor"]
                yield sdk.Checkpoint(after)
            if not threads["pageInfo"]["hasNextPage"]:
                return

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        node = raw.metadata
        text = f"# {node['title']}\n\n{raw.body}"  # With the title, a thread without a body is not lost.
        return sdk.Document(text, title=node["title"], uri=node["url"], occurred_at=node["created"])
