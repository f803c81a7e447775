"""A company's network on loopback: its certificate authority, its proxy, and the servers behind that."""

import base64
import os
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.server import Server

USER, PASSWORD = "me", "proxy-password"
_PEM = serialization.Encoding.PEM


class Authority:
    """A certificate authority, whose own certificate is in `file`."""

    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "authority.pem"
        self.file.write_bytes(self._certificate("Company CA", self._key, x509.BasicConstraints(True, None)))

    def server_context(self, name):
        """Return the TLS context of a server with this name."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._certificate(name, key, x509.SubjectAlternativeName([x509.DNSName(name)]))
        path = self._folder / f"{name}.pem"
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path.write_bytes(certificate + private)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        return context

    def _certificate(self, name, key, extension):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={text}") for text in (name, "Company CA"))
        now, day = datetime.now(UTC), timedelta(1)
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), serial, now - day, now + day)
        return builder.add_extension(extension, False).sign(self._key, hashes.SHA256()).public_bytes(_PEM)


class Proxy(socketserver.ThreadingTCPServer):
    """A proxy that wants a password, speaks both HTTP and SOCKS5, and leads only to the loopback ports in `ports`."""

    daemon_threads = True

    def __init__(self, ports, tls=None):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.ports, self.tls = ports, tls
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, scheme, password=PASSWORD):
        return f"{scheme}://{USER}:{password}@localhost:{self.server_address[1]}"

    def close(self):
        self.shutdown()
        self.server_close()


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError, KeyError):
            client = self.request
            if self.server.tls:
                client = self.server.tls.wrap_socket(client, server_side=True)
            with client:
                greeting = client.recv(4096)
                name = _greet_in_socks(client) if greeting[:1] == b"\x05" else _greet_in_http(client, greeting)
                with socket.create_connection(("127.0.0.1", self.server.ports[name])) as server:
                    _relay(client, server)


def _greet_in_http(client, request):
    if base64.b64encode(f"{USER}:{PASSWORD}".encode()) not in request:
        client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        return None
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return request.split()[1].decode().partition(":")[0]


def _greet_in_socks(client):
    client.sendall(b"\x05\x02")
    if not client.recv(4096).endswith(PASSWORD.encode()):
        client.sendall(b"\x01\x01")
        return None
    client.sendall(b"\x01\x00")
    request = client.recv(4096)
    client.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return request[5:-2].decode()


def _relay(one, other):
    while True:
        for ready in select.select([one, other], [], [])[0]:
            data = ready.recv(65536)
            if not data:
                return
            (other if ready is one else one).sendall(data)


class Company:
    """The network, as this process sees it. No name is looked up, and nothing is reached but through the proxy."""

    def __init__(self, folder, monkeypatch):
        self.authority = Authority(folder)
        self.address = "140.82.112.5"
        """What every name resolves to. It is never connected to."""
        self._ports = {}
        self._closing = []
        self.proxy = self.add_proxy()
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", self.proxy.url("http"))
        monkeypatch.setenv("SSL_CERT_FILE", str(self.authority.file))
        look_up = socket.getaddrinfo

        def fake_look_up(host, port, *arguments, **keywords):
            if host in ("localhost", "127.0.0.1"):
                return look_up("127.0.0.1", port, *arguments, **keywords)
            if port is not None:  # Only a connection asks with a port.
                raise OSError("there is no way out but the proxy")
            return look_up(self.address, port, *arguments, **keywords)

        monkeypatch.setattr(socket, "getaddrinfo", fake_look_up)

    def add_proxy(self, tls=None):
        self._closing.append(Proxy(self._ports, tls))
        return self._closing[-1]

    def host(self, name, handler):
        """Start a server that the proxy knows by this name."""
        server = Server(handler, self.authority.server_context(name))
        self._ports[name] = server.port
        self._closing.append(server)
        return server

    def resolver_variables(self):
        """Return the variables that give another process the same answers to its lookups."""
        return {"PYTHONPATH": str(Path(__file__).with_name("resolver")), "FAKE_ADDRESS": self.address}

    def close(self):
        for server in self._closing:
            server.close()


@contextmanager
def company_network(folder, monkeypatch):
    company = Company(folder, monkeypatch)
    try:
        yield company
    finally:
        company.close()
