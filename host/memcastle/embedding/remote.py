"""Embeddings from an OpenAI-compatible server, or from a command."""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial

from memcastle.config.config import Config
from memcastle.config.profiles import Profile
from memcastle.embedding.embedder import ROLE, add_prefix, failed, not_configured, read_vectors
from memcastle.embedding.spaces import space_of
from memcastle.model import limits
from memcastle.model.vectors import Vector
from memcastle.providers.failures import excerpt
from memcastle.providers.program import JsonProgram
from memcastle.providers.server import JsonServer, Reply

_QUERY_TIMEOUT_SECS = 10
# Servers refuse a parameter with all sorts of statuses, even 500, but not with these.
_NOT_ABOUT_A_PARAMETER = (200, 401, 429, 502, 503, 504)
_MAX_BYTES_PER_VECTOR = 200_000


class _Remote:
    """What a server and a command share."""

    def __init__(self, config: Config, profile: Profile) -> None:
        self.space = space_of(config, profile)
        self._profile = profile

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Do nothing: there is nothing to fetch."""

    def close(self) -> None:
        """Do nothing: nothing is kept open."""

    def _timeout_secs(self, is_query: bool) -> float:
        """Return how long to wait for an answer. A query gets less, since someone is waiting for the search."""
        if is_query:
            return min(self._profile.timeout_secs, _QUERY_TIMEOUT_SECS)
        return self._profile.timeout_secs

    def _excerpt(self, output: bytes) -> str:
        return excerpt(output, self._profile.api_key)


class HttpServer(_Remote):
    """An `Embedder` that posts texts to a server's OpenAI-compatible `/embeddings`."""

    def __init__(self, config: Config, profile: Profile, sleep: Callable[[float], None] = time.sleep) -> None:
        """`sleep` waits between tries, and may raise to end the wait."""
        if not (profile.url and profile.model):
            raise not_configured(f"a server needs `{profile.key('url')}` and `{profile.key('model')}`", "Set both.")
        super().__init__(config, profile)
        url = f"{profile.url.removesuffix('/embeddings')}/embeddings"
        self._server = JsonServer(ROLE, url, profile.api_key, sleep)
        self._sends_dimensions = profile.dimensions is not None

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Keep `notice`, to tell the user of waits. There is nothing to fetch."""
        self._server.notice = notice

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        """Return a vector for each text. After a 429 or a 5xx, passages are sent again, but a query is not."""
        prefixed = add_prefix(self._profile, texts, is_query)
        ask = partial(self._ask, prefixed, is_query)
        reply = ask() if is_query else self._server.retry(ask)
        return self._vectors_in(reply, len(texts))

    def _ask(self, texts: list[str], is_query: bool) -> Reply:
        """Ask for vectors of the configured size and, if the server refuses that, for those of the model's own."""
        self._server.wait_as_asked(0 if is_query else limits.HTTP_WAIT_SECS)
        timeout_secs = self._timeout_secs(is_query)
        max_bytes = len(texts) * _MAX_BYTES_PER_VECTOR
        request = {"model": self._profile.model, "input": texts}
        if not self._sends_dimensions:
            return self._server.post(request, timeout_secs, max_bytes)

        sized = self._server.post(request | {"dimensions": self._profile.dimensions}, timeout_secs, max_bytes)
        if sized.status in _NOT_ABOUT_A_PARAMETER or sized.asks_to_wait:
            return sized
        # Many servers refuse `dimensions` for a model that has one size, even when it is that very size.
        plain = self._server.post(request, timeout_secs, max_bytes)
        if plain.status != 200:
            return plain
        if len(self._vectors_in(plain, len(texts))[0]) == self._profile.dimensions:
            self._sends_dimensions = False
            return plain
        # The size is wrong, which the caller reports, unless the first answer was only a passing failure.
        return sized if sized.is_worth_retrying else plain

    def _vectors_in(self, reply: Reply, count: int) -> list[Vector]:
        """Return the vectors in a reply, or raise if it is an error or does not hold `count` of them."""
        if reply.status != 200:
            raise failed(f"answered {reply.status}: {self._excerpt(reply.body)}")
        try:
            items = sorted(json.loads(reply.body)["data"], key=lambda item: item.get("index", 0))
            return read_vectors([item["embedding"] for item in items], count)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failed(f"answered with no list of embeddings: {self._excerpt(reply.body)}") from None

    def close(self) -> None:
        self._server.close()


class Command(_Remote):
    """An `Embedder` that runs the user's program for each batch, with JSON on its standard input and output."""

    def __init__(self, config: Config, profile: Profile) -> None:
        if not profile.command:
            raise not_configured(f"`{profile.key('command')}` is not set", "Give the program and its arguments.")
        super().__init__(config, profile)
        self._program = JsonProgram(ROLE, config, profile.command, profile.api_key, time.sleep)

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        profile = self._profile
        timeout_secs = self._timeout_secs(is_query)
        request = {
            "model": profile.model,
            "dimension": profile.dimensions,
            "texts": add_prefix(profile, texts, is_query),
        }
        output = self._program.run(request, timeout_secs, len(texts) * _MAX_BYTES_PER_VECTOR)
        try:
            return read_vectors(json.loads(output)["embeddings"], len(texts))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise failed(f"printed no `embeddings`: {self._excerpt(output)}") from None
