"""Embeddings from an OpenAI-compatible server, or from a command."""

import json
import math
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import httpx

from memcastle.config.config import Config
from memcastle.config.profiles import Profile
from memcastle.embedding.embedder import add_prefix, failed, not_configured, read_vectors
from memcastle.embedding.spaces import space_of
from memcastle.model import limits
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten
from memcastle.model.vectors import Vector
from memcastle.sandbox.http.connections import web_client
from memcastle.sandbox.http.retrying import retry_after_secs

_QUERY_TIMEOUT_SECS = 10
_RETRY_DELAYS = (1, 4)
# Servers refuse a parameter with all sorts of statuses, even 500, but not with these.
_NOT_ABOUT_A_PARAMETER = (200, 401, 429, 502, 503, 504)
_MAX_BYTES_PER_VECTOR = 200_000
_EXCERPT_SOURCE_BYTES = 2_000
_EXCERPT_CHARS = 200


class _Reply(NamedTuple):
    """A server's answer."""

    status: int
    body: bytes
    asks_to_wait: bool
    """Whether it has a `Retry-After` that can be read."""

    @property
    def is_worth_retrying(self) -> bool:
        return self.status == 429 or self.status >= 500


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
        """Return the start of a provider's output for an error message, on one line and without secrets."""
        text = output[:_EXCERPT_SOURCE_BYTES].decode(errors="replace")
        text = " ".join(text.split())
        if self._profile.api_key:
            text = text.replace(self._profile.api_key, "…")
        return shorten(redact(printable(text)), _EXCERPT_CHARS)


class HttpServer(_Remote):
    """An `Embedder` that posts texts to a server's OpenAI-compatible `/embeddings`."""

    def __init__(self, config: Config, profile: Profile, sleep: Callable[[float], None] = time.sleep) -> None:
        """`sleep` waits between tries, and may raise to end the wait."""
        if not (profile.url and profile.model):
            raise not_configured(f"a server needs `{profile.key('url')}` and `{profile.key('model')}`", "Set both.")
        super().__init__(config, profile)
        self._url = httpx.URL(f"{profile.url.removesuffix('/embeddings')}/embeddings")
        self._sleep = sleep
        self._notice: Callable[[str], None] = lambda message: None
        self._sends_dimensions = profile.dimensions is not None
        self._not_before = 0.0
        """The monotonic time before which the server has asked to be left alone."""

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Keep `notice`, to tell the user of waits. There is nothing to fetch."""
        self._notice = notice

    @cached_property
    def _client(self) -> httpx.Client:
        try:
            client = web_client(str(self._url))
        except ValueError as error:
            raise failed(f"cannot be reached: {error}", "Correct that variable.") from None
        if self._profile.api_key:
            client.headers["Authorization"] = f"Bearer {self._profile.api_key}"
        return client

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        """Return a vector for each text. After a 429 or a 5xx, passages are sent again, but a query is not."""
        prefixed = add_prefix(self._profile, texts, is_query)
        retry_delays = () if is_query else _RETRY_DELAYS

        reply = self._ask(prefixed, is_query)
        for delay in retry_delays:
            if not reply.is_worth_retrying:
                break
            if not reply.asks_to_wait:
                self._sleep(delay)
            reply = self._ask(prefixed, is_query)
        return self._vectors_in(reply, len(texts))

    def _ask(self, texts: list[str], is_query: bool) -> _Reply:
        """Ask for vectors of the configured size and, if the server refuses that, for those of the model's own."""
        self._wait_as_asked(is_query)
        timeout_secs = self._timeout_secs(is_query)
        max_bytes = len(texts) * _MAX_BYTES_PER_VECTOR
        request = {"model": self._profile.model, "input": texts}
        if not self._sends_dimensions:
            return self._post(request, timeout_secs, max_bytes)

        sized = self._post(request | {"dimensions": self._profile.dimensions}, timeout_secs, max_bytes)
        if sized.status in _NOT_ABOUT_A_PARAMETER or sized.asks_to_wait:
            return sized
        # Many servers refuse `dimensions` for a model that has one size, even when it is that very size.
        plain = self._post(request, timeout_secs, max_bytes)
        if plain.status != 200:
            return plain
        if len(self._vectors_in(plain, len(texts))[0]) == self._profile.dimensions:
            self._sends_dimensions = False
            return plain
        # The size is wrong, which the caller reports, unless the first answer was only a passing failure.
        return sized if sized.is_worth_retrying else plain

    def _wait_as_asked(self, is_query: bool) -> None:
        """Wait until the server's last `Retry-After` is over. Raise if that is too long, as any wait is for a query."""
        seconds = self._not_before - time.monotonic()
        if seconds <= 0:
            return
        cause = "has limited the request rate"
        if is_query or seconds > limits.HTTP_WAIT_SECS:
            raise failed(cause, f"Try again in {math.ceil(seconds):,} s or later. What is embedded stays.")
        self._notice(f"the embedding provider {cause}: waiting {math.ceil(seconds)} s")
        self._sleep(seconds)

    def _vectors_in(self, reply: _Reply, count: int) -> list[Vector]:
        """Return the vectors in a reply, or raise if it is an error or does not hold `count` of them."""
        if reply.status != 200:
            raise failed(f"answered {reply.status}: {self._excerpt(reply.body)}")
        try:
            items = sorted(json.loads(reply.body)["data"], key=lambda item: item.get("index", 0))
            return read_vectors([item["embedding"] for item in items], count)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failed(f"answered with no list of embeddings: {self._excerpt(reply.body)}") from None

    def _post(self, request: Any, timeout_secs: float, max_bytes: int) -> _Reply:
        """Post JSON, note any wait that the reply asks for, and return it. Raise if it is too slow or too large."""
        # httpx's timeout is for each read, so a reply that trickles in needs a deadline too.
        deadline = time.monotonic() + timeout_secs
        body = bytearray()
        try:
            with self._client.stream("POST", self._url, json=request, timeout=timeout_secs) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > max_bytes:
                        raise failed("sent far more than those vectors would take")
        except httpx.TimeoutException:
            raise failed(f"did not answer within {timeout_secs:g} s") from None
        except httpx.HTTPError as error:
            raise failed(f"cannot be reached at {self._url}: {error}") from None
        wait_secs = None if reply.is_success else retry_after_secs(reply.headers, time.time())
        if wait_secs is not None:
            self._not_before = time.monotonic() + min(wait_secs, limits.EMBEDDING_PAUSE_SECS)
        return _Reply(reply.status_code, bytes(body), asks_to_wait=wait_secs is not None)

    def close(self) -> None:
        # Reading `self._client` would make a client if there is none, so it is taken from the cache.
        client = vars(self).pop("_client", None)
        if client:
            client.close()


class Command(_Remote):
    """An `Embedder` that runs the user's program for each batch, with JSON on its standard input and output."""

    def __init__(self, config: Config, profile: Profile) -> None:
        if not profile.command:
            raise not_configured(f"`{profile.key('command')}` is not set", "Give the program and its arguments.")
        super().__init__(config, profile)
        self._argv = [config.folders.expand(word) for word in profile.command]
        # memcastle's own variables may hold its secrets.
        self._environ = {key: value for key, value in config.environ.items() if not key.startswith("MEMCASTLE_")}

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        profile = self._profile
        timeout_secs = self._timeout_secs(is_query)
        request = {
            "model": profile.model,
            "dimension": profile.dimensions,
            "texts": add_prefix(profile, texts, is_query),
        }
        try:
            process = subprocess.run(
                self._argv,
                input=json.dumps(request).encode(),
                capture_output=True,
                env=self._environ,
                timeout=timeout_secs,
            )
        except subprocess.TimeoutExpired:
            raise failed(f"did not answer within {timeout_secs:g} s") from None
        except (OSError, ValueError) as error:
            raise failed(f"cannot be started: {error}") from None
        if process.returncode != 0:
            last_output = process.stderr[-_EXCERPT_SOURCE_BYTES:]
            raise failed(f"exited with {process.returncode}: {self._excerpt(last_output)}")
        try:
            return read_vectors(json.loads(process.stdout)["embeddings"], len(texts))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise failed(f"printed no `embeddings`: {self._excerpt(process.stdout)}") from None
