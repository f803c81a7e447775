"""Post JSON to a provider's server, within limits of time and size, and at the pace that it asks for."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import httpx

from memcastle.model import limits
from memcastle.providers.failures import ProviderRole
from memcastle.sandbox.http.connections import web_client
from memcastle.sandbox.http.retrying import retry_after_secs

_RETRY_DELAYS = (1, 4)


class Reply(NamedTuple):
    """A server's answer."""

    status: int
    body: bytes
    asks_to_wait: bool
    """Whether it has a `Retry-After` that can be read."""

    @property
    def is_worth_retrying(self) -> bool:
        return self.status == 429 or self.status >= 500


class JsonServer:
    """One endpoint of an OpenAI-compatible server."""

    def __init__(self, role: ProviderRole, url: str, api_key: str | None, sleep: Callable[[float], None]) -> None:
        """`sleep` waits between tries, and may raise to end the wait."""
        self.notice: Callable[[str], None] = lambda message: None
        """Tells the user of waits."""
        self._role = role
        self._url = httpx.URL(url)
        self._api_key = api_key
        self._sleep = sleep
        self._not_before = 0.0
        """The monotonic time before which the server has asked to be left alone."""

    @cached_property
    def _client(self) -> httpx.Client:
        try:
            client = web_client(str(self._url))
        except ValueError as error:
            raise self._role.failed(f"cannot be reached: {error}", "Correct that variable.") from None
        if self._api_key:
            client.headers["Authorization"] = f"Bearer {self._api_key}"
        return client

    def retry(self, ask: Callable[[], Reply]) -> Reply:
        """Call `ask`, and a few times more while it gets a 429 or a 5xx. Return the last reply."""
        reply = ask()
        for delay in _RETRY_DELAYS:
            if not reply.is_worth_retrying:
                break
            if not reply.asks_to_wait:
                self._sleep(delay)
            reply = ask()
        return reply

    def wait_as_asked(self, max_secs: float) -> None:
        """Wait until the server's last `Retry-After` is over, or raise if that is more than `max_secs` away."""
        seconds = self._not_before - time.monotonic()
        if seconds <= 0:
            return
        cause = "has limited the request rate"
        if seconds > max_secs:
            raise self._role.failed(cause, f"Try again in {math.ceil(seconds):,} s or later. {self._role.what_stays}")
        self.notice(f"{self._role.name} {cause}: waiting {math.ceil(seconds)} s")
        self._sleep(seconds)

    def post(self, request: Any, timeout_secs: float, max_bytes: int) -> Reply:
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
                        raise self._role.failed("sent far more than an answer would take")
        except httpx.TimeoutException:
            raise self._role.failed(f"did not answer within {timeout_secs:g} s") from None
        except httpx.HTTPError as error:
            raise self._role.failed(f"cannot be reached at {self._url}: {error}") from None
        wait_secs = None if reply.is_success else retry_after_secs(reply.headers, time.time())
        if wait_secs is not None:
            self._not_before = time.monotonic() + min(wait_secs, limits.EMBEDDING_PAUSE_SECS)
        return Reply(reply.status_code, bytes(body), asks_to_wait=wait_secs is not None)

    def close(self) -> None:
        # Reading `self._client` would make a client if there is none, so it is taken from the cache.
        client = vars(self).pop("_client", None)
        if client:
            client.close()
