"""Embeddings from an OpenAI-compatible server, or from a command."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import httpx

from memcastle.config.config import Config
from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import add_prefix, failed, not_configured, read_vectors, space_id
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten
from memcastle.model.vectors import Vector
from memcastle_registry.urls import is_loopback

_QUERY_TIMEOUT_SECS = 10
_RETRY_DELAYS = (1, 4)
_MAX_BYTES_PER_VECTOR = 200_000
_EXCERPT_SOURCE_BYTES = 2_000
_EXCERPT_CHARS = 200


class _Remote:
    """What a server and a command share. Their model's files are out of reach, so `origin` identifies the space."""

    def __init__(self, settings: EmbeddingsTable, origin: object) -> None:
        self.space = space_id(settings, origin, settings.model)
        self._settings = settings

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Do nothing: there is nothing to fetch."""

    def close(self) -> None:
        """Do nothing: nothing is kept open."""

    def _timeout_secs(self, is_query: bool) -> float:
        """Return how long to wait for an answer. A query gets less, since someone is waiting for the search."""
        if is_query:
            return min(self._settings.timeout_secs, _QUERY_TIMEOUT_SECS)
        return self._settings.timeout_secs

    def _excerpt(self, output: bytes) -> str:
        """Return the start of a provider's output for an error message, on one line and without secrets."""
        text = output[:_EXCERPT_SOURCE_BYTES].decode(errors="replace")
        text = " ".join(text.split())
        if self._settings.api_key:
            text = text.replace(self._settings.api_key, "…")
        return shorten(redact(printable(text)), _EXCERPT_CHARS)


class HttpServer(_Remote):
    """An `Embedder` that posts texts to a server's OpenAI-compatible `/embeddings`."""

    def __init__(self, settings: EmbeddingsTable) -> None:
        if not (settings.url and settings.model):
            raise not_configured("a server needs `embeddings.url` and `.model`", "Set both.")
        super().__init__(settings, settings.url)
        self._url = httpx.URL(f"{settings.url.removesuffix('/embeddings')}/embeddings")

    @cached_property
    def _client(self) -> httpx.Client:
        key = self._settings.api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A server on this machine is never reached through the environment's proxy.
        return httpx.Client(headers=headers, trust_env=not is_loopback(self._url.host))

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        """Return a vector for each text. After a 429 or a 5xx, passages are sent again, but a query is not."""
        request = {"model": self._settings.model, "input": add_prefix(self._settings, texts, is_query)}
        timeout_secs = self._timeout_secs(is_query)
        max_bytes = len(texts) * _MAX_BYTES_PER_VECTOR
        retry_delays = () if is_query else _RETRY_DELAYS

        status, body = self._post(request, timeout_secs, max_bytes)
        for delay in retry_delays:
            if status != 429 and status < 500:
                break
            time.sleep(delay)
            status, body = self._post(request, timeout_secs, max_bytes)
        if status != 200:
            raise failed(f"answered {status}: {self._excerpt(body)}")
        try:
            items = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
            return read_vectors([item["embedding"] for item in items], len(texts))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failed(f"answered with no list of embeddings: {self._excerpt(body)}") from None

    def _post(self, request: Any, timeout_secs: float, max_bytes: int) -> tuple[int, bytes]:
        """Post JSON, and return the reply's status and body. Raise if it is too slow or too large."""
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
                return reply.status_code, bytes(body)
        except httpx.TimeoutException:
            raise failed(f"did not answer within {timeout_secs:g} s") from None
        except httpx.HTTPError as error:
            raise failed(f"cannot be reached at {self._url}: {error}") from None

    def close(self) -> None:
        # Reading `self._client` would make a client if there is none, so it is taken from the cache.
        client = vars(self).pop("_client", None)
        if client:
            client.close()


class Command(_Remote):
    """An `Embedder` that runs the user's program for each batch, with JSON on its standard input and output."""

    def __init__(self, config: Config) -> None:
        settings = config.settings.embeddings
        if not settings.command:
            raise not_configured("`embeddings.command` is not set", "Give the program and its arguments.")
        super().__init__(settings, settings.command)
        self._argv = [config.folders.expand(word) for word in settings.command]
        # memcastle's own variables may hold its secrets.
        self._environ = {key: value for key, value in config.environ.items() if not key.startswith("MEMCASTLE_")}

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        settings = self._settings
        timeout_secs = self._timeout_secs(is_query)
        request = {
            "model": settings.model,
            "dimension": settings.dimensions,
            "texts": add_prefix(settings, texts, is_query),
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
