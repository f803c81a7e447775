import json
import re
from pathlib import Path

import httpx
import pytest

from support import oauth
from support.github import GitHub
from support.home import Listener, fails
from support.registry import agree

FETCH = "def acquire(self, run):\n    yield Raw('a', http.get('/data').json())"
TOKEN_ONLY = """
[capabilities]
needs_credentials = true
[permissions.http]
auth = "bearer"
credential_env = ["GH_TOKEN"]
"""


@pytest.fixture
def provider(home, publisher, serve):
    """An installed source that signs in to a local OAuth server, and mines its API."""
    provider = oauth.OAuthServer()
    provider.server = serve(provider)
    home.environ["MEMCASTLE_ENDPOINTS_DEMO"] = provider.server.url
    folder = publisher.project("1.0.0", oauth.MANIFEST.format(url=provider.server.url), FETCH)
    home.castle.packages.install(str(folder), consent=agree, enable=True)
    return provider


def sign_in(home):
    return home.castle.auth.with_oauth("demo", lambda url, code: None)


def visit(url, code=None):
    return httpx.get(url, follow_redirects=True, trust_env=False)


def where_secrets_are(home):
    return [path.relative_to(home.path).as_posix() for path, data in home.files(".").items() if b"secret-" in data]


def test_the_device_flow_signs_in_and_the_secret_is_in_one_private_file(home, provider):
    with fails("credential::required"):
        home.mine("demo")
    provider.polls = ["authorization_pending", "slow_down"]
    status, out, said = home.run("source", "auth", "demo", "-vv")
    assert (status, json.loads(out)["scopes"]) == (0, ["read"])
    assert "WXYZ-1234" in said
    assert "secret-" not in out + said + home.run("source", "show", "demo")[1]
    home.mine("demo")
    assert home.texts() == ["the data"]
    (file,) = where_secrets_are(home)
    assert (file, (home.path / file).stat().st_mode & 0o077) == (".local/share/memcastle/credentials/demo.json", 0)
    assert home.json("source", "auth", "demo", "--logout")["signed_in"] is False
    assert where_secrets_are(home) == []


def test_the_browser_flow_proves_itself_and_ignores_a_forged_callback(home, provider):
    with home.start("source", "auth", "demo", "--browser") as process:
        url = process.stderr.readline().decode().split()[1]
        callback = httpx.URL(url).params["redirect_uri"]
        assert visit(f"{callback}?code=forged&state=wrong").status_code == 400
        assert visit(url).status_code == 200
        assert json.loads(process.communicate()[0])["signed_in"]
    assert home.mine("demo")["created"] == 1


@pytest.mark.parametrize(
    ("error", "code"), [("access_denied", "declined"), ("expired_token", "expired"), ("invalid_client", "flow_failed")]
)
@pytest.mark.parametrize("browser", [False, True])
def test_a_sign_in_that_fails_has_its_own_code_and_keeps_the_old_one(home, provider, error, code, browser):
    sign_in(home)
    before = home.files(".local/share/memcastle/credentials")
    provider.polls, provider.refusal = [error], error
    with fails(f"credential::{code}"):
        home.castle.auth.with_oauth("demo", visit if browser else lambda url, code: None, browser=browser)
    assert home.files(".local/share/memcastle/credentials") == before


def test_processes_that_find_the_token_expired_renew_it_once(home, provider):
    provider.lifetime = 30
    sign_in(home)
    provider.lifetime = 3600
    processes = [home.start("mine", "demo", f"place-{number}") for number in range(4)]
    assert [(each.communicate(), each.returncode)[1] for each in processes] == [0] * 4
    assert provider.refreshes == 1


def test_a_refused_token_is_renewed_and_each_rotation_is_saved(home, provider):
    sign_in(home)
    for _ in range(2):
        provider.access = "revoked early"
        home.mine("demo")
    assert provider.refreshes == 2


def test_a_failed_renewal_keeps_the_sign_in_and_a_revoked_one_ends_it(home, provider):
    provider.lifetime = 30
    sign_in(home)
    for refusal, code, signed_in in [
        ("temporarily_unavailable", "refresh_failed", True),
        ("invalid_grant", "required", False),
    ]:
        provider.refusal = refusal
        with fails(f"credential::{code}"):
            home.mine("demo")
        assert home.castle.auth.status("demo")[0].signed_in == signed_in


def test_a_credential_follows_neither_a_moved_endpoint_nor_new_scopes(home, provider, publisher, serve):
    sign_in(home)
    elsewhere = serve(lambda request: (200, ""))
    home.environ["MEMCASTLE_ENDPOINTS_DEMO"] = elsewhere.url
    with fails("credential::required", "the credential is for"):
        home.mine("demo")
    assert elsewhere.requests == []
    home.environ["MEMCASTLE_ENDPOINTS_DEMO"] = provider.server.url
    wider = oauth.MANIFEST.format(url=provider.server.url).replace('"read"', '"write"')
    home.castle.packages.install(str(publisher.project("1.1.0", wider, FETCH)), consent=agree)
    assert "changed" in home.castle.auth.status("demo")[0].problem


def test_an_installed_source_gets_a_variable_only_when_the_user_binds_it(home, publisher, serve):
    server = serve(lambda request: (200, "data"))
    home.environ |= {"MEMCASTLE_ENDPOINTS_DEMO": server.url, "GH_TOKEN": "not-yours", "MINE": "secret-one"}
    home.castle.packages.install(str(publisher.project("1.0.0", TOKEN_ONLY, FETCH)), consent=agree, enable=True)
    with fails("credential::required"):
        home.mine("demo")
    assert home.json("source", "auth", "demo", "--from-env", "MINE")["stored_in"] == "$MINE"
    home.environ["MINE"] = "secret-two"
    home.mine("demo")
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer secret-two"]
    assert where_secrets_are(home) == []


def test_each_account_has_its_own_server_credential_and_documents(home, publisher, serve):
    home.castle.packages.install(str(publisher.project("1.0.0", TOKEN_ONLY, FETCH)), consent=agree, enable=True)
    with fails("source::endpoint_required"):
        home.mine("demo")
    for name in ("a", "b"):
        server = serve(lambda request, name=name: (200, f"of {name}"))
        home.json(
            "source",
            "auth",
            "demo",
            "--account",
            name,
            "--endpoint",
            server.url,
            "--with-token",
            stdin=f"token-{name}\r\n".encode(),
        )
        home.mine("demo", None, {"account": name})
        assert server.requests[0].headers["authorization"] == f"Bearer token-{name}"
    assert home.texts() == ["of a", "of b"]
    with fails("credential::required", "no account 'c'"):
        home.mine("demo", None, {"account": "c"})


@pytest.mark.parametrize(("ring", "stored_in"), [("InFolder", "keyring"), ("Hanging", "demo.json")])
def test_the_keyring_is_used_unless_it_hangs(home, provider, ring, stored_in):
    home.environ |= {
        "MEMCASTLE_CREDENTIALS_BACKEND": "auto",
        "MEMCASTLE_CREDENTIALS_KEYRING_TIMEOUT_SECS": "3",
        "PYTHON_KEYRING_BACKEND": f"support.keyrings.{ring}",
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    assert home.json("source", "auth", "demo")["stored_in"].endswith(stored_in)
    assert home.json("mine", "demo")["result"]["created"] == 1
    (file,) = where_secrets_are(home)
    assert stored_in in file
    home.json("source", "remove", "demo", "--yes")
    assert where_secrets_are(home) == []


def test_github_from_an_empty_home(home):
    github = GitHub()
    github.token = "secret-token"
    github.repository(private=True).issue("Private", "body", updated_at="2026-10-01T00:00:00Z")
    home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = github.url
    assert home.json("source", "install", "github")["included"]
    home.json("source", "enable", "github")
    assert home.error("source", "auth", "github", stdin=b"wrong")["code"] == "credential::rejected"
    assert home.json("source", "auth", "github", stdin=b"secret-token\n")["login"] == "octocat"
    assert home.json("mine", "github", "acme/rocket", "since=2026-09")["result"]["created"] == 1
    assert re.search("signed in to .* as octocat", home.terminal("source", "auth", "github", "--status")[1])
    github.close()


def test_github_takes_the_users_own_app_and_an_enterprise_account(home, github):
    provider, enterprise = oauth.OAuthServer(), GitHub(prefix="/api/v3")
    enterprise.token = "secret-access-0"
    enterprise.intercept = lambda request: provider(request) if request.path.startswith("/login/") else None
    enterprise.repository(private=True).issue("Inside", "enterprise")
    home.environ["GH_TOKEN"] = "for-the-default-server"
    auth = home.castle.auth
    status = auth.with_oauth("github", lambda *_: None, client_id="mine", account="work", endpoint=enterprise.url)
    assert status.login == "octocat"
    assert home.mine("github", "acme/rocket", {"account": "work"})["created"] == 2
    auth.logout("github", account="work")
    with fails("input::invalid"):
        home.mine("github", "acme/rocket", {"account": "work"}, observer=Listener())
    assert github.requests == []
    enterprise.close()


@pytest.mark.parametrize(
    "words",
    [["--with-token", "secret-typed"], ["--account", "a", "--endpoint", ""], ["--logout", "--account", "absent"]],
)
def test_a_slip_of_the_hand_sends_and_shows_no_token(home, github, words):
    assert "secret-" not in str(home.error("source", "auth", "github", *words, stdin=b"secret-piped"))
    assert github.requests == []
