"""Embed queries, with one provider that is kept for as long as its settings stand."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from memcastle.config.config import Config
from memcastle.config.settings import EmbeddingsTable
from memcastle.model.errors import InvalidInput
from memcastle.model.vectors import Vector
from memcastle.palace.backend import Vectors

if TYPE_CHECKING:
    from memcastle.embedding.embedder import Embedder

_QUERY_CHARS = 2_000


class QueryVector(NamedTuple):
    space: str
    vector: Vector


class QueryEmbedder:
    def __init__(self) -> None:
        self._open: tuple[EmbeddingsTable, Embedder] | None = None
        self._lock = threading.RLock()

    def embed(self, config: Config, vectors: Vectors, text: str) -> QueryVector:
        settings = config.settings.embeddings
        if not settings.is_on:
            raise _unavailable(f"`embeddings.provider` is {settings.provider}", "Remove that setting.")
        if not (spaces := {each.id: each for each in vectors.spaces()}):
            raise _unavailable("nothing is embedded yet", "Run `memcastle embed`, or start the daemon.")
        from memcastle.embedding.embedder import check_sizes, model_name
        from memcastle.embedding.providers import open_embedder

        with self._lock:
            if self._open is None or self._open[0] != settings:
                self.close()
                self._open = settings, open_embedder(config)
            _, embedder = self._open
        if (space := spaces.get(embedder.space)) is None:
            raise _unavailable(
                f"nothing is embedded with {model_name(settings)} as it is now", "Run `memcastle embed`."
            )
        check_sizes(found := embedder.embed([text[:_QUERY_CHARS]], is_query=True), space.dimensions)
        return QueryVector(space.id, found[0])

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open[1].close()
            self._open = None


def _unavailable(cause: str, help: str) -> InvalidInput:
    return InvalidInput("search::semantic_unavailable", cause, help)
