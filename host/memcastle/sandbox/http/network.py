"""One HTTP exchange over the real network."""

import socket
import ssl
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.text import mebibytes
from memcastle_registry.urls import is_loopback

_ANY_HEADER = 32 + zlib.MAX_WBITS


class Outgoing(NamedTuple):
    method: str
    url: httpx.URL
    headers: Mapping[str, str]
    body: str | None


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: str


class NoAnswer(Exception):
    """The connection failed. Another try may work."""


class Network:
    def __init__(self) -> None:
        self._clients: dict[tuple[str, bytes], httpx.Client] = {}
        self._addresses: dict[str, list[str]] = {}

    def resolve(self, host: str) -> list[str]:
        return list(dict.fromkeys(str(a[4][0]) for a in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def exchange(self, request: Outgoing, check: Callable[[list[str]], None], remaining: Callable[[], float]) -> Reply:
        """`check` may refuse the addresses. The connection then goes to one of those very addresses,
        so that a second lookup cannot give another answer."""
        url = request.url
        host = url.raw_host.decode()
        proxy = _proxy(host)
        try:
            addresses = self._addresses.get(host) or self.resolve(host)
        except (OSError, UnicodeError) as error:
            if not proxy:
                raise NoAnswer(f"its name does not resolve ({error})") from None
            addresses = []  # Behind a proxy, only the proxy may be able to look names up.
        check(addresses)
        failure: Exception | None = None
        for address in [host] if proxy else addresses:
            try:
                reply = self._exchange(self._client(url), request, address, remaining)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
            except (httpx.HTTPError, zlib.error) as error:
                raise NoAnswer(str(error) or type(error).__name__) from None
            else:
                self._addresses[host] = sorted(addresses, key=address.__ne__)
                return reply
        self._addresses.pop(host, None)
        raise NoAnswer(str(failure))

    def _exchange(self, client: httpx.Client, request: Outgoing, address: str, remaining: Callable[[], float]) -> Reply:
        url = request.url
        outgoing = httpx.Request(
            request.method,
            url.copy_with(host=address),
            headers={**request.headers, "host": url.netloc.decode(), "accept-encoding": "gzip"},
            content=request.body,
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": client.timeout.as_dict()},
        )
        response = client.send(outgoing, stream=True)
        try:
            body = bytearray()
            for data in _unpacked(response):
                remaining()
                body += data
                if len(body) > limits.HTTP_BODY_BYTES:
                    raise Refusal(
                        "too-large", f"the reply from {url.host} is larger than {mebibytes(limits.HTTP_BODY_BYTES)}"
                    )
        finally:
            response.close()
        try:
            text = body.decode(response.charset_encoding or "utf-8", errors="replace")
        except (LookupError, UnicodeError):
            text = body.decode(errors="replace")
        return Reply(response.status_code, dict(response.headers), text.removeprefix("\ufeff"))

    def _client(self, url: httpx.URL) -> httpx.Client:
        """One for each origin: a pooled connection was verified for one name only."""
        if (key := (url.scheme, url.netloc)) not in self._clients:
            try:
                self._clients[key] = web_client(str(url))
            except ValueError as error:
                raise Refusal("unreachable", str(error)) from None
        return self._clients[key]

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


def web_client(url: str) -> httpx.Client:
    """A client for one origin, with the user's proxy and certificate authorities."""
    target = httpx.URL(url)
    verify = _tls() if target.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.Client(verify=verify, proxy=_proxy(target.host), trust_env=False, timeout=limits.HTTP_TIMEOUT_SECS)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise ValueError("HTTPS_PROXY must be an http:// or https:// URL") from None


@cache
def _tls() -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.load_default_certs()  # A company's own authority is in the system's store.
    return context


def _proxy(host: str) -> str | None:
    if is_loopback(host) or proxy_bypass(host):
        return None
    proxy = getproxies().get("https") or getproxies().get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _unpacked(response: httpx.Response) -> Iterator[bytes]:
    """httpx would inflate each block whole, however large that makes it."""
    if response.headers.get("content-encoding", "").lower() not in ("gzip", "x-gzip", "deflate"):
        yield from response.iter_raw()
        return
    inflater = zlib.decompressobj(_ANY_HEADER)
    for data in response.iter_raw():
        while data and not inflater.eof:
            yield inflater.decompress(data, limits.MIB)
            data = inflater.unconsumed_tail
        yield b""
    yield inflater.flush()
