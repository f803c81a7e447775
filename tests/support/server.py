"""A loopback HTTP server that answers with a function."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROP = object()
"""Return it to close the connection without a reply."""


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    status: int | None = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Server:
    """`handler(request)` returns `(status, body)` or `(status, body, headers)`."""

    def __init__(self, handler, tls=None):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def answer(self):
                headers = {name.lower(): value for name, value in self.headers.items()}
                sent = self.rfile.read(int(headers.get("content-length", 0)))
                requests.append(request := Request(self.command, self.path, headers, sent))
                if (reply := handler(request)) is DROP:
                    self.close_connection = True
                    return
                request.status, body, extra = (*reply, {})[:3]
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(request.status)
                for name, value in {"Content-Length": len(body), **extra}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = do_DELETE = do_CONNECT = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client may hang up on purpose.
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https://localhost' if tls else 'http://127.0.0.1'}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
