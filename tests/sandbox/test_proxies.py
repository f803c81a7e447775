"""Every client works behind a company's proxy and certificate authority."""

import json
import shutil
import socket
import sys

import pytest
import truststore

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.grants import HttpGrant
from memcastle.sandbox.http.client import Client
from memcastle.sandbox.http.network import Network
from support import oauth
from support.company import company_network
from support.embeddings import reply_with, vector
from support.home import fails

FETCH = "def acquire(self, run):\n    yield Raw('a', http.get('/data').json())"


@pytest.fixture
def company(tmp_path, monkeypatch):
    with company_network(tmp_path, monkeypatch) as network:
        yield network


class Impatient(Network):
    def sleep(self, seconds):
        pass


def get(url, transport=None):
    """Return the body that a source would get from a server that its manifest names, or the refusal."""
    clock = Clock()
    clock.start(60)
    client = Client(HttpGrant(url), clock, lambda message: None, transport or Impatient())
    try:
        return json.loads(client.send("GET", "/", [], None)[3])
    except Refusal as refusal:
        return refusal
    finally:
        client.close()


def use_embeddings(home, company):
    company.host("vectors.example", lambda request: reply_with(map(vector, json.loads(request.body)["input"])))
    settings = {"PROVIDER": "openai", "URL": "https://vectors.example/v1", "MODEL": "toy"}
    home.environ |= {f"MEMCASTLE_EMBEDDINGS_{key}": value for key, value in settings.items()}


@pytest.mark.parametrize("scheme", ["https", "socks5", "socks5h", "socks", "http"])
def test_signing_in_mining_registries_and_embeddings_pass_the_proxy(home, publisher, company, monkeypatch, scheme):
    proxy = company.add_proxy(company.authority.server_context("localhost") if scheme == "https" else None)
    monkeypatch.setenv("ALL_PROXY", proxy.url(scheme))
    company.address = "198.18.0.7"
    company.host("api.example", oauth.OAuthServer())
    company.host("registry.example", publisher.answer)
    use_embeddings(home, company)
    manifest = oauth.MANIFEST.format(url="https://api.example")
    home.add_source(FETCH, manifest.replace("auth =", 'base_url = "https://api.example"\nauth =', 1))

    home.castle.auth.with_oauth("tested", lambda url, code: None)
    home.mine("tested")
    assert home.texts() == ["the data"]
    assert home.castle.embed().result["embedded"] == 1
    publisher.publish()
    assert home.castle.packages.install("demo", registry="https://registry.example").source.version == "1.0.0"


@pytest.mark.parametrize(
    ("host", "addresses", "is_proxied", "is_allowed"),
    [
        ("api.example", ["198.18.0.0"], True, True),
        ("api.example", ["198.19.255.255", "::ffff:198.18.0.1"], True, True),
        ("api.example", ["198.18.0.1"], False, False),
        ("api.example", ["198.18.0.1", "10.0.0.1"], True, False),
        ("api.example", ["127.0.0.1"], True, False),
        ("api.example", ["fd00::1"], True, False),
        ("198.18.0.1", ["198.18.0.1"], True, False),
        ("0xc6120001", ["198.18.0.1"], True, False),
        ("[::ffff:198.18.0.1]", ["::ffff:198.18.0.1"], True, False),
    ],
)
def test_only_a_names_fake_address_behind_a_proxy_is_let_through(
    company, monkeypatch, host, addresses, is_proxied, is_allowed
):
    class Resolving(Impatient):
        def resolve(self, host):
            return addresses

    company.host("api.example", lambda request: (200, "reached"))
    if not is_proxied:
        monkeypatch.setenv("NO_PROXY", "other.example,api.example")
    answer = get(f"https://{host}", Resolving())
    assert answer == "reached" if is_allowed else answer.kind == "denied"


@pytest.mark.parametrize(("scheme", "cause"), [("http", "407"), ("socks5", "password"), ("socks4", "socks5://")])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(company, monkeypatch, scheme, cause):
    monkeypatch.setenv("ALL_PROXY", company.proxy.url(scheme, "mistyped"))
    message = get("https://api.example").message
    assert cause in message and "proxy" in message.lower() and "mistyped" not in message


def test_a_socks_proxy_that_never_answers_is_given_up(company, monkeypatch):
    monkeypatch.setattr(limits, "HTTP_TIMEOUT_SECS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{silent.getsockname()[1]}")
        assert "does not answer in SOCKS5" in get("https://api.example").message


def test_an_authority_is_trusted_only_once_it_is_named(company, monkeypatch, tmp_path):
    server = company.host("api.example", lambda request: (200, "reached"))
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "name it in SSL_CERT_FILE" in get("https://api.example").message
    assert server.requests == []
    shutil.copy(company.authority.file, tmp_path / "0123abcd.0")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert get("https://api.example") == "reached"


@pytest.mark.parametrize(("text", "cause"), [(None, "cannot be read"), ("prose", "holds no PEM certificate")])
def test_a_bad_file_of_authorities_is_named_by_every_client(home, company, monkeypatch, tmp_path, text, cause):
    if text:
        (tmp_path / "bad.pem").write_text(text)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bad.pem"))
    assert cause in get("https://api.example").message
    with fails("source::registry_unavailable", cause):
        home.castle.packages.install("demo", registry="https://registry.example")
    use_embeddings(home, company)
    home.castle.note("the cat", wing="w")
    with fails("embed::failed", cause):
        home.castle.embed()


def test_the_systems_own_check_of_a_certificate_is_asked_for(home, company, monkeypatch):
    """On macOS, that step of truststore is the Keychain's. On Linux it does nothing."""
    checked = set()
    monkeypatch.setattr(
        sys.modules[truststore.SSLContext.__module__],
        "_verify_peercerts_impl",
        lambda context, chain, server_hostname: checked.add(server_hostname),
    )
    company.host("api.example", lambda request: (200, "reached"))
    use_embeddings(home, company)
    home.castle.note("the cat", wing="w")
    get("https://api.example")
    home.castle.embed()
    assert checked == {"api.example", "vectors.example"}


@pytest.mark.slow
def test_a_model_is_fetched_through_a_socks_proxy(home, company):
    headers = {"X-Repo-Commit": "a" * 40, "ETag": '"1"'}
    company.host("hub.example", lambda request: (200, b"not a model", headers))
    home.environ |= company.resolver_variables() | {
        "ALL_PROXY": company.proxy.url("socks5"),
        "SSL_CERT_FILE": str(company.authority.file),
        "HF_ENDPOINT": "https://hub.example",
        "XDG_CACHE_HOME": str(home.path / ".cache"),
        "MEMCASTLE_EMBEDDINGS_PROVIDER": "local",
        "MEMCASTLE_EMBEDDINGS_MODEL": "acme/model",
    }
    home.castle.note("the cat", wing="w")
    with fails("embed::model_damaged"):
        home.castle.embed()
    assert (home.path / ".cache/memcastle/models/acme/model/tokenizer.json").read_text() == "not a model"
