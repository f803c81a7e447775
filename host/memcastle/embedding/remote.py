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
from memcastle.embedding.embedder import failed, not_configured, prefixed, read_vectors, space_id
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten
from memcastle.model.vectors import Vector
from memcastle_registry.urls import is_loopback

_QUERY_SECS = 10
_RETRY_DELAYS = (1, 4)
_BYTES_PER_VECTOR = 200_000


class _Remote:
    def __init__(self, settings: EmbeddingsTable, origin: object) -> None:
        self.space = space_id(settings, origin, settings.model)
        self._settings = settings

    def prepare(self, notice: Callable[[str], None]) -> None:
        """There is nothing to fetch."""

    def close(self) -> None:
        """Nothing is kept open."""

    def _patience(self, is_query: bool) -> float:
        return min(self._settings.timeout_secs, _QUERY_SECS) if is_query else self._settings.timeout_secs

    def _quoted(self, said: bytes) -> str:
        text = " ".join(said[:2_000].decode(errors="replace").split())
        text = text.replace(self._settings.api_key, "…") if self._settings.api_key else text
        return shorten(redact(printable(text)), 200)


class HttpServer(_Remote):
    def __init__(self, settings: EmbeddingsTable) -> None:
        if not (settings.url and settings.model):
            raise not_configured("a server needs `embeddings.url` and `.model`", "Set both.")
        super().__init__(settings, settings.url)
        self._url = httpx.URL(f"{settings.url.removesuffix('/embeddings')}/embeddings")

    @cached_property
    def _client(self) -> httpx.Client:
        key = self._settings.api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(headers=headers, trust_env=not is_loopback(self._url.host))

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        asked = {"model": self._settings.model, "input": prefixed(self._settings, texts, is_query)}
        for nap in (*(() if is_query else _RETRY_DELAYS), None):
            status, body = self._post(asked, self._patience(is_query), len(texts) * _BYTES_PER_VECTOR)
            if nap is None or (status != 429 and status < 500):
                break
            time.sleep(nap)
        if status != 200:
            raise failed(f"answered {status}: {self._quoted(body)}")
        try:
            items = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
            return read_vectors([item["embedding"] for item in items], len(texts))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failed(f"answered with no list of embeddings: {self._quoted(body)}") from None

    def _post(self, asked: Any, seconds: float, most: int) -> tuple[int, bytes]:
        deadline, body = time.monotonic() + seconds, bytearray()
        try:
            with self._client.stream("POST", self._url, json=asked, timeout=seconds) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > most:
                        raise failed("sent far more than those vectors would take")
                return reply.status_code, bytes(body)
        except httpx.TimeoutException:
            raise failed(f"did not answer within {seconds:g} s") from None
        except httpx.HTTPError as error:
            raise failed(f"cannot be reached at {self._url}: {error}") from None

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()


class Command(_Remote):
    def __init__(self, config: Config) -> None:
        if not (settings := config.settings.embeddings).command:
            raise not_configured("`embeddings.command` is not set", "Give the program and its arguments.")
        super().__init__(settings, settings.command)
        self._words = [*map(config.folders.expand, settings.command)]
        self._environ = {key: value for key, value in config.environ.items() if not key.startswith("MEMCASTLE_")}

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        settings, seconds = self._settings, self._patience(is_query)
        asked = {
            "model": settings.model,
            "dimension": settings.dimensions,
            "texts": prefixed(settings, texts, is_query),
        }
        try:
            done = subprocess.run(
                self._words, input=json.dumps(asked).encode(), capture_output=True, env=self._environ, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise failed(f"did not answer within {seconds:g} s") from None
        except (OSError, ValueError) as error:
            raise failed(f"cannot be started: {error}") from None
        if done.returncode:
            raise failed(f"exited with {done.returncode}: {self._quoted(done.stderr[-2_000:])}")
        try:
            return read_vectors(json.loads(done.stdout)["embeddings"], len(texts))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise failed(f"printed no `embeddings`: {self._quoted(done.stdout)}") from None
