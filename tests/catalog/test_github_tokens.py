"""Each of GitHub's servers gets its own token, and no other's while it has one."""

import json

import pytest

from support import oauth
from support.company import company_network
from support.github import GitHub
from support.home import Listener, fails

PUBLIC = "https://api.github.com"
TENANT = "https://api.acme.ghe.com"
ENTERPRISE = "https://git.acme.example/api/v3"
VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


@pytest.fixture
def company(tmp_path, monkeypatch):
    with company_network(tmp_path, monkeypatch) as network:
        yield network


@pytest.fixture
def sent(home, company):
    """All three kinds of server, each with an empty list of releases. It holds who got which token."""
    tokens = set()
    simulator = GitHub()
    simulator.repository()

    def answer(request):
        token = request.headers.pop("authorization", "").removeprefix("Bearer ")
        tokens.add((request.headers["host"], token))
        request.target = request.target.removeprefix("/api/v3")
        if request.path == "/user":
            return 200, {"login": "octocat"}
        return (200, []) if request.path.endswith("/releases") else simulator._answer(request)

    for url in (PUBLIC, TENANT, ENTERPRISE):
        company.host(host_of(url), answer)
    home.castle.sources.enable("github")
    yield tokens
    simulator.close()


def host_of(url):
    return url.split("/")[2]


def set_variables(home, names):
    """Each variable's token is its own name."""
    home.environ |= {name: name for name in names}


def mine(home, **options):
    """Return what the user was told."""
    listener = Listener()
    home.mine("github", "acme/rocket", options, observer=listener)
    return " ".join(listener.lines)


def look_up_releases(home, api_url):
    """Have a registry's source looked up in GitHub's releases, and return what the user was told."""
    index = {"format": 1, "sources": [{"name": "demo", "description": "Demo", "repository": "a/b"}]}
    site = home.write({"memcastle-index.json": json.dumps(index)}, "site")
    home.set(github_api_url=api_url)
    listener = Listener()
    with fails("source::not_in_registry"):
        home.castle.packages.install("demo", registry=str(site), observer=listener)
    return " ".join(listener.lines)


@pytest.mark.parametrize(
    ("url", "is_stored", "variables", "token", "warns"),
    [
        (ENTERPRISE, True, VARIABLES, "stored", False),
        (ENTERPRISE, False, VARIABLES, "GH_ENTERPRISE_TOKEN", False),
        (ENTERPRISE, False, VARIABLES[1:], "GITHUB_ENTERPRISE_TOKEN", False),
        (ENTERPRISE, False, VARIABLES[2:], "GH_TOKEN", True),
        (TENANT, True, VARIABLES, "stored", False),
        (TENANT, False, VARIABLES, "GH_TOKEN", False),
        (TENANT, False, VARIABLES[:2], "", False),
        (PUBLIC, True, VARIABLES, "GH_TOKEN", False),
        (PUBLIC, False, VARIABLES[:2], "", False),
    ],
)
def test_mining_the_status_and_a_registry_agree_on_the_token(home, sent, url, is_stored, variables, token, warns):
    home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = url
    if is_stored:
        home.castle.auth.with_token("github", "stored")
        sent.clear()
    set_variables(home, variables)
    told = [mine(home), look_up_releases(home, url)]
    assert sent == {(host_of(url), token)}
    status = home.castle.auth.status("github")[0].to_json()
    told.append(status.get("warning") or "")
    assert ["GH_TOKEN is meant for another server" in text for text in told] == [warns] * 3
    assert (status["stored_in"] or "").endswith("github.json" if token == "stored" else token)


def test_the_status_and_the_doctor_show_that_a_token_is_borrowed(home, github):
    home.environ["GH_TOKEN"] = "for-github-com"
    assert "GH_ENTERPRISE_TOKEN" in home.terminal("source", "auth", "github", "--status")[1]
    assert "meant for another server" in home.run("doctor")[1]


@pytest.mark.parametrize(
    "url",
    ["https://API.GitHub.com:443", "https://api.github.com.", "https://github.com/api/v3", "https://api。github。com"],
)
def test_no_spelling_of_github_com_gets_an_enterprise_token(home, sent, url):
    home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = url
    set_variables(home, VARIABLES[:2])
    assert not home.castle.auth.status("github")[0].signed_in
    with fails("credential::invalid", "never sent to github.com"):
        home.castle.auth.from_env("github", "GH_ENTERPRISE_TOKEN")
    credential = {"type": "env", "name": "GH_ENTERPRISE_TOKEN"}
    with fails("credential::invalid", "never sent to github.com"):
        home.castle.miners.set("work", source="github", locator="acme/rocket", credential=credential)
    assert sent == set()


@pytest.mark.parametrize("url", [ENTERPRISE, TENANT])
def test_a_token_that_mines_another_server_is_not_sent_to_github_com_for_a_registry(home, sent, url):
    home.environ |= {"MEMCASTLE_ENDPOINTS_GITHUB": url, "GH_TOKEN": "the-companys"}
    look_up_releases(home, PUBLIC)
    assert sent == {("api.github.com", "")}


def test_nothing_is_borrowed_for_a_server_whose_own_credential_is_out_of_order(home, sent):
    home.environ |= {"MEMCASTLE_ENDPOINTS_GITHUB": ENTERPRISE, "MINE": "own"}
    home.castle.auth.from_env("github", "MINE")
    sent.clear()
    home.environ |= {"MEMCASTLE_ENDPOINTS_GITHUB": "https://GIT.acme.example:443/api/v3", "MINE": "", "GH_TOKEN": "x"}
    assert "MINE is not set" in mine(home)
    look_up_releases(home, ENTERPRISE)
    assert sent == {("git.acme.example", "")}


def test_nothing_is_borrowed_for_a_server_that_has_a_named_account(home, sent):
    home.castle.auth.with_token("github", "stored", account="work", endpoint=ENTERPRISE)
    sent.clear()
    home.environ |= {"MEMCASTLE_ENDPOINTS_GITHUB": ENTERPRISE, "GH_TOKEN": "for-github-com"}
    look_up_releases(home, ENTERPRISE)
    assert sent == {("git.acme.example", "stored")}
    assert "account=work" in mine(home)
    assert {token for _, token in sent} == {"stored", ""}


@pytest.mark.parametrize(
    ("endpoint", "site"), [(TENANT, "acme.ghe.com"), ("https://api.acme.example/api/v3", "api.acme.example")]
)
def test_a_sign_in_goes_to_the_servers_own_pages(home, company, sent, endpoint, site):
    provider = company.host(site, oauth.OAuthServer())
    status = home.castle.auth.with_oauth("github", lambda *_: None, client_id="mine", account="a", endpoint=endpoint)
    assert status.signed_in
    assert provider.requests[0].path == "/login/device/code"
