"""A source's request, from the checks through redirects and retries to the scrubbed reply."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import httpx

from memcastle import __version__
from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.text import storable
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.grants import HostCall, HttpGrant
from memcastle.sandbox.http import policy, retrying
from memcastle.sandbox.http.network import Network, NoAnswer, Outgoing, Reply

_REDIRECTS = (301, 302, 303, 307, 308)
_HIDDEN_HEADERS = ("set-cookie", "content-encoding", "content-length")
# The time of failed tries is not charged to the source, up to this much in one call.
_EXCUSED_SECS = 600


class Wire(Protocol):
    """What lies beyond the checks: `network.Network`, or a stand-in for it."""

    def exchange(
        self, request: Outgoing, check: Callable[[list[str]], None], remaining: Callable[[], float]
    ) -> Reply: ...

    def sleep(self, seconds: float) -> None: ...

    def close(self) -> None: ...


class Client:
    def __init__(
        self,
        grant: HttpGrant,
        clock: Clock,
        notice: Callable[[str], None],
        wire: Wire | None = None,
        on_call: Callable[[HostCall], None] = lambda call: None,
    ) -> None:
        self._grant, self._clock, self._notice, self._on_call = grant, clock, notice, on_call
        self._wire = wire or Network()
        self._used = [grant.credential] if grant.credential else []
        self._renewed_in_vain = False

    def close(self) -> None:
        self._wire.close()

    def send(
        self, method: str, url: str, headers: list[tuple[str, str]], body: str | None
    ) -> tuple[int, str, str, str]:
        """The status, the final URL, the headers as JSON, and the body."""
        ours = {"user-agent": f"memcastle/{__version__}", "accept": "*/*"} | policy.check_headers(headers)
        try:
            final, reply = self._follow(Outgoing(method.upper(), policy.parse_url(self._grant, url), ours, body))
        except Refusal as refusal:
            raise Refusal(refusal.kind, self._scrub(refusal.message), refusal.seconds) from None
        shown = {k: self._scrub(v) for k, v in reply.headers.items() if k not in _HIDDEN_HEADERS}
        return reply.status, self._scrub(str(final)), json.dumps(shown), self._scrub(reply.body)

    def _scrub(self, text: str) -> str:
        text = storable(text)
        for credential in self._used:
            text = policy.scrub(credential, text)
        return text

    def _follow(self, request: Outgoing) -> tuple[httpx.URL, Reply]:
        for _ in range(limits.HTTP_REDIRECTS + 1):
            policy.check_request(self._grant, request.method, request.url)
            reply = self._signed_in(request)
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                return request.url, reply
            try:
                request = request._replace(url=request.url.join(reply.headers["location"]))
            except (httpx.InvalidURL, ValueError):
                raise Refusal("failed", f"{request.url.host} redirects to an invalid URL") from None
            if reply.status == 303 or (reply.status < 303 and request.method == "POST"):
                request = request._replace(method="GET", body=None)
        raise Refusal("failed", f"{request.url.host} redirects more than {limits.HTTP_REDIRECTS} times")

    def _signed_in(self, request: Outgoing) -> Reply:
        credential = self._grant.credential
        if not (credential and credential.renew and policy.credential_header(self._grant, request.url)):
            return self._persist(request)
        if time.time() < credential.renew_at:
            reply = self._persist(request)
            if reply.status != 401 or self._renewed_in_vain:
                return reply
        with self._clock.paused():
            self._used.append(renewed := credential.renew())
        self._grant = replace(self._grant, credential=renewed)
        reply = self._persist(request)
        self._renewed_in_vain = reply.status == 401
        return reply

    def _persist(self, request: Outgoing) -> Reply:
        signed = {**request.headers, **policy.credential_header(self._grant, request.url)}
        place, tries = policy.origin(request.url), 0
        while True:
            tries += 1
            if self._clock.excused > _EXCUSED_SECS:
                raise Refusal("rate-limited", f"{place} keeps failing or asking for time", 60)
            began, last = time.monotonic(), tries == limits.HTTP_TRIES
            try:
                reply = self._wire.exchange(
                    request._replace(headers=signed),
                    lambda addresses: policy.check_addresses(self._grant, request.url, addresses),
                    self._clock.remaining,
                )
                self._on_call(HostCall("connection", request.method, place))
                wait = retrying.wait_after(*reply, tries, time.time())
                if wait is None or (last and not wait.is_rate_limit):
                    return reply
            except NoAnswer as failure:
                if last:
                    self._clock.excused += time.monotonic() - began
                    raise Refusal("unreachable", f"cannot reach {place}: {failure}") from None
                wait = retrying.backoff(tries)
            self._clock.excused += time.monotonic() - began
            self._wait(wait, place, last)

    def _wait(self, wait: retrying.Wait, place: str, last: bool) -> None:
        seconds = math.ceil(wait.seconds)
        if wait.is_rate_limit:
            if last or seconds > self._grant.patience_secs:
                anonymous = "" if self._grant.credential else " (the limit is higher when signed in)"
                raise Refusal("rate-limited", f"{place} has limited the request rate{anonymous}", seconds)
            self._notice(f"{place} has limited the request rate: waiting {seconds} s")
        with self._clock.paused():
            self._wire.sleep(wait.seconds)
