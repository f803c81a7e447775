"""Embed queries, with one provider that is kept for as long as its settings stand."""

import threading
from typing import NamedTuple

from memcastle.config.config import Config
from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import Embedder, check_dimensions, model_name
from memcastle.embedding.providers import missing_runtime, open_embedder
from memcastle.model.errors import InvalidInput
from memcastle.model.vectors import Vector
from memcastle.palace.backend import Vectors

_QUERY_CHARS = 2_000


class QueryVector(NamedTuple):
    """A query's vector, with the id of the space in which to search with it."""

    space: str
    vector: Vector


class QueryEmbedder:
    """Embeds the queries of any thread. The provider is kept between them, since a model is slow to load."""

    def __init__(self) -> None:
        self._embedder: Embedder | None = None
        self._settings: EmbeddingsTable | None = None
        """Those with which the embedder was opened."""
        self._lock = threading.RLock()

    def embed(self, config: Config, vectors: Vectors, text: str) -> QueryVector:
        """Return the vector of a query. Raise unless the palace has vectors from the configured model."""
        settings = config.settings.embeddings
        if not settings.is_on:
            raise _unavailable(f"`embeddings.provider` is {settings.provider}", "Remove that setting.")
        error = missing_runtime(settings)
        if error:
            raise error
        spaces = {space.id: space for space in vectors.spaces()}
        if not spaces:
            raise _unavailable("nothing is embedded yet", "Run `memcastle embed`, or start the daemon.")
        embedder = self._embedder_for(config)
        space = spaces.get(embedder.space)
        if space is None:
            raise _unavailable(
                f"nothing is embedded with {model_name(settings)} as it is now", "Run `memcastle embed`."
            )
        embedded = embedder.embed([text[:_QUERY_CHARS]], is_query=True)
        check_dimensions(embedded, space.dimensions)
        return QueryVector(space.id, embedded[0])

    def _embedder_for(self, config: Config) -> Embedder:
        """Return the open provider, first replacing it if the settings have changed."""
        settings = config.settings.embeddings
        with self._lock:
            if self._embedder is None or self._settings != settings:
                self.close()
                self._embedder = open_embedder(config)
                self._settings = settings
            return self._embedder

    def close(self) -> None:
        with self._lock:
            if self._embedder:
                self._embedder.close()
            self._embedder = None
            self._settings = None


def _unavailable(cause: str, help: str) -> InvalidInput:
    return InvalidInput("search::semantic_unavailable", cause, help)
