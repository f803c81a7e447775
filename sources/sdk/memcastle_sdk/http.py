"""Make requests through the host, which adds the credential and handles retries and limits."""

import json as jsonlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin

from memcastle_sdk import jsonstreams
from memcastle_sdk._host import call, crossing, interface, optional
from memcastle_sdk.errors import Failed, SignInNeeded

_NEXT_LINK = re.compile(r'<([^>]*)>[^<]*?\brel="?next\b')


class Endpoint(NamedTuple):
    base_url: str
    signed_in: bool


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    url: str
    headers: Mapping[str, str]
    """By lower-case name."""
    text: str

    @property
    def next_url(self) -> str | None:
        """Where the `Link` header says that the next page is."""
        found = _NEXT_LINK.search(self.headers.get("link", ""))
        return urljoin(self.url, found[1]) if found else None

    def json(self) -> Any:
        """The body of a successful reply. Any other reply raises the error that fits it."""
        if self.status == 401:
            raise SignInNeeded(f"{self.url} answered 401: the credential is missing or refused")
        if not 200 <= self.status < 300:
            raise Failed(f"{self.url} answered {self.status}")
        try:
            return jsonstreams.loads(self.text)
        except ValueError:
            raise Failed(
                f"{self.url} did not answer with JSON",
                "Check the endpoint, and whether a proxy or a sign-in page is in the way.",
            ) from None


def endpoint() -> Endpoint:
    found = call(interface("http").get_endpoint)
    return Endpoint(found.base_url, found.signed_in)


def get(url: str, params: Mapping[str, object] | None = None, headers: Mapping[str, str] | None = None) -> Response:
    """Fetch a full URL, or a path under the base URL."""
    if params:
        url += ("&" if "?" in url else "?") + urlencode(params)
    return send("GET", url, headers)


def post(url: str, json: object, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Content-Type": "application/json", **(headers or {})}
    return send("POST", url, headers, jsonlib.dumps(json))


def send(method: str, url: str, headers: Mapping[str, str] | None = None, body: str | None = None) -> Response:
    host = interface("http")
    pairs = [(crossing(name), crossing(value)) for name, value in (headers or {}).items()]
    reply = call(host.send, host.Request(crossing(method), crossing(url), pairs, optional(body), ""))
    return Response(reply.status, reply.url, jsonlib.loads(reply.headers), reply.body)
