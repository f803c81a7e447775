"""Signing in with the token of GitHub's CLI. `gh` is a stand-in here."""

import json
from urllib.parse import urlsplit

import pytest

from memcastle.catalog.auth.github_cli import host_of
from support.home import fails

TOKEN = "the-token-of-gh"

# Like the real one, it prefers a variable to what it has stored, and fails for a host that it does not know.
FAKE_GH = """#!/bin/sh
echo "$*" >> "$HOME/gh-calls"
if [ -n "$GH_ENTERPRISE_TOKEN" ]; then echo "$GH_ENTERPRISE_TOKEN"; exit; fi
if [ "$*" = "auth token --hostname {host}" ]; then echo {token}; exit; fi
echo "no oauth token found" >&2
exit 1
"""


@pytest.fixture
def gh_calls(home, github):
    """Installs a `gh` that is signed in to the simulator, and returns the file in which it notes its calls."""
    github.token = TOKEN
    folder = home.write({"gh": FAKE_GH.format(host=urlsplit(github.url).netloc, token=TOKEN)}, "bin")
    (folder / "gh").chmod(0o755)
    home.environ["PATH"] = str(folder)
    return home.path / "gh-calls"


def test_a_person_is_offered_it_and_gh_runs_only_after_a_yes(home, github, gh_calls):
    piped = home.run("source", "auth", "github")
    assert piped[0] != 0 and "--from-gh" in piped[2]
    assert not gh_calls.exists()

    status, shown = home.terminal("source", "auth", "github", typed="y\n")
    assert status == 0 and "gh auth token --hostname 127.0.0.1" in shown and "octocat" in shown
    assert TOKEN not in shown
    assert github.requests[-1].headers["authorization"] == f"Bearer {TOKEN}"


def test_a_script_gets_ghs_own_token_and_not_a_variables(home, gh_calls):
    home.environ["GH_ENTERPRISE_TOKEN"] = "for-another-server"
    answer = home.json("source", "auth", "github", "--from-gh")
    assert (answer["method"], answer["login"]) == ("token", "octocat")
    assert TOKEN not in json.dumps(answer)


def test_another_server_or_source_does_not_get_it(home, serve, gh_calls):
    other = serve(lambda request: (200, {}))
    with fails("credential::required", "gh gave no token"):
        home.castle.auth.from_gh("github", account="work", endpoint=other.url)
    home.add_source(manifest=f'[permissions.http]\nbase_url = "{other.url}"\nauth = "bearer"')
    assert home.castle.auth.gh_host("tested") is None
    with fails("credential::unsupported"):
        home.castle.auth.from_gh("tested")
    assert other.requests == []


def test_without_gh_nothing_is_offered(home, gh_calls):
    (home.path / "bin/gh").unlink()
    assert home.castle.auth.gh_host("github") is None
    with fails("credential::required", "not installed"):
        home.castle.auth.from_gh("github")


@pytest.mark.parametrize(
    ("base_url", "host"),
    [
        ("https://api.github.com", "github.com"),
        ("https://api.acme.ghe.com", "acme.ghe.com"),
        ("https://API.corp.example:443/api/v3", "api.corp.example"),
    ],
)
def test_gh_is_asked_for_the_servers_own_host(base_url, host):
    assert host_of(base_url) == host
