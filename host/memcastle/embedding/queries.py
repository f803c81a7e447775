"""Embed queries, with a provider for each profile that is kept for as long as its settings stand."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput
from memcastle.model.vectors import Vector
from memcastle.palace.backend import Vectors

if TYPE_CHECKING:  # Every caller has a `QueryEmbedder`, and few use it, so its methods import the providers.
    from memcastle.config.profiles import Profile
    from memcastle.embedding.embedder import Embedder

QUERY_CHARS = 2_000


class QueryVector(NamedTuple):
    """A query's vector, with the id of the space in which to search with it."""

    space: str
    vector: Vector


class _OpenProvider(NamedTuple):
    embedder: "Embedder"
    profile: "Profile"
    """The settings with which it was opened."""


class QueryEmbedder:
    """Embeds the queries of any thread. Providers are kept between them, since a model is slow to load."""

    def __init__(self) -> None:
        self._providers: dict[str, _OpenProvider] = {}
        """By the name of their profile."""
        self._lock = threading.Lock()

    def embed(self, config: Config, profile: "Profile", vectors: Vectors, text: str) -> QueryVector:
        """Return the vector of a query. Raise unless the palace has vectors from the profile's model."""
        from memcastle.embedding.embedder import check_dimensions, model_name
        from memcastle.embedding.providers import missing_runtime, why_off

        if not profile.is_on:
            raise _unavailable(*why_off(profile))
        error = missing_runtime(profile)
        if error:
            raise error
        spaces = {space.id: space for space in vectors.spaces()}
        if not spaces:
            help = f"Run `memcastle embed{profile.flag}`" + (", or start the daemon." if profile.is_default else ".")
            raise _unavailable("nothing is embedded yet", help)
        embedder = self._embedder_for(config, profile)
        space = spaces.get(embedder.space)
        if space is None:
            cause = f"nothing is embedded with {model_name(profile)} as it is now"
            raise _unavailable(cause, f"Run `memcastle embed{profile.flag}`.")
        embedded = embedder.embed([text[:QUERY_CHARS]], is_query=True)
        check_dimensions(embedded, space.dimensions, profile)
        return QueryVector(space.id, embedded[0])

    def _embedder_for(self, config: Config, profile: "Profile") -> "Embedder":
        """Return the profile's open provider, first replacing it if the settings have changed."""
        from memcastle.embedding.providers import open_embedder

        with self._lock:
            provider = self._providers.get(profile.name)
            if provider is None or provider.profile != profile:
                if provider:
                    provider.embedder.close()
                provider = _OpenProvider(open_embedder(config, profile), profile)
                self._providers[profile.name] = provider
            return provider.embedder

    def close(self) -> None:
        with self._lock:
            for provider in self._providers.values():
                provider.embedder.close()
            self._providers.clear()


def _unavailable(cause: str, help: str) -> InvalidInput:
    return InvalidInput("search::semantic_unavailable", cause, help)
