"""Real TLS against a loopback server. Trust is set by the environment, so each test runs the command."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

FETCH = "def acquire(self, run):\n    yield Raw('a', http.get('/').json())"


@pytest.fixture
def certified(home):
    """A server's TLS context for a name. Its certificate is in `~/certificate.pem`."""

    def context(name):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        home.write({"certificate.pem": builder.sign(key, hashes.SHA256()).public_bytes(pem), "key.pem": private}, ".")
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        made.load_cert_chain(home.path / "certificate.pem", home.path / "key.pem")
        return made

    return context


@pytest.mark.parametrize(
    ("name", "is_trusted", "works"),
    [("localhost", True, True), ("localhost", False, False), ("other.example", True, False)],
)
def test_a_certificate_is_checked_against_the_name_although_the_address_is_pinned(
    home, serve, certified, name, is_trusted, works
):
    server = serve(lambda request: (200, request.headers["host"]), certified(name))
    home.add_source(FETCH, "[permissions.http]")
    home.environ["MEMCASTLE_ENDPOINTS_TESTED"] = server.url
    if is_trusted:
        home.environ["SSL_CERT_FILE"] = str(home.path / "certificate.pem")
    if works:
        home.json("mine", "tested")
        assert home.texts() == [f"localhost:{server.port}"]
    else:
        assert "CERTIFICATE_VERIFY_FAILED" in home.error("mine", "tested")["error"]
        assert server.requests == []


def test_a_registry_is_read_over_https(home, publisher, serve, certified):
    publisher.publish()
    url = serve(publisher.answer, certified("localhost")).url
    assert home.error("registry", "add", url)["code"] == "source::registry_unavailable"
    home.environ["SSL_CERT_FILE"] = str(home.path / "certificate.pem")
    assert home.json("source", "install", "demo", "--registry", url)["source"]["version"] == "1.0.0"
