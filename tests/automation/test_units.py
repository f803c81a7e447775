import plistlib
import re
import sys
from pathlib import Path

import pytest

from support.company import PASSWORD, company_network
from support.daemon import eventually


def test_a_systemd_unit_starts_this_palaces_daemon_and_holds_no_secret(home):
    home.environ |= {"GH_TOKEN": "secret-one", "MEMCASTLE_AUTH_TOKEN": "secret-two-is-long"}
    words = ("--manager", "systemd", "--palace", 'my "100%" $palace')
    written = home.json("daemon", "install", "--port", 9000, *words)
    text = (path := Path(written["path"])).read_text()
    assert path.parent == home.path / ".config/systemd/user"
    assert written["enable"].endswith(f"enable --now {path.stem}")
    assert f'ExecStart="{sys.executable}" ' in text
    assert f'"serve" "--port" "9000" "--palace" "{home.path}/my \\x22100%%\\x22 $$palace"' in text
    assert "secret-" not in text
    assert list(home.files(".")) == [path]
    assert home.json("daemon", "uninstall", *words)["removed"]
    assert not path.exists()


def test_a_launchd_unit_starts_at_login_and_after_a_failure(home):
    path = Path(home.json("daemon", "install", "--manager", "launchd", "--bind", "localhost")["path"])
    job = plistlib.loads(path.read_bytes())
    assert path == home.path / "Library/LaunchAgents/memcastle.plist"
    assert " serve --bind 127.0.0.1 " in " ".join(job["ProgramArguments"])
    assert (job["RunAtLoad"], job["KeepAlive"]) == (True, {"SuccessfulExit": False})


def test_no_unit_is_written_that_could_never_start(home):
    for words in (("--bind", "my-laptop"), ("--manager", "runit")):
        assert home.error("daemon", "install", *words)["code"] == "cli::usage"
    assert home.files(".") == {}


@pytest.mark.parametrize("words", ["start --bind x", "restart --bind x", "install --bind x", "uninstall --manager x"])
def test_a_usage_error_points_to_the_help_of_its_own_subcommand(home, words):
    subcommand, *flags = words.split()
    assert f"`memcastle daemon {subcommand} --help`" in home.error("daemon", subcommand, *flags)["help"]


def install(home, manager):
    """Return the command's answer, and the variables that the service manager would read in the unit."""
    answer = home.json("daemon", "install", "--manager", manager)
    data = Path(answer["path"]).read_bytes()
    if manager == "launchd":
        return answer, plistlib.loads(data)["EnvironmentVariables"]
    assignments = re.findall(r'(?m)^Environment="(\w+)=(.*)"$', data.decode())
    return answer, {name: value.replace("%%", "%") for name, value in assignments}


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_a_unit_keeps_what_miners_need_and_no_token_and_only_its_owner_reads_it(home, manager):
    places = '["${NOTES_HOME:-~/notes}", "${NOTES_TOKEN:-~/x}"]'
    home.add_source(manifest=f'[locator]\ndefault = {places}\n[permissions.filesystem]\nread = ["locator"]')
    home.castle.sources.enable("github")
    needed = {
        "HTTPS_PROXY": "http://me:p%40ss$word@proxy.example:3128",
        "https_proxy": "",
        "all_proxy": "socks5://proxy.example",
        "NO_PROXY": ".acme.example",
        "SSL_CERT_DIR": "/certificates",
        "CLAUDE_CONFIG_DIR": "/claude",
        "CODEX_HOME": "~/codex",
        "NOTES_HOME": "/notes",
        "MEMCASTLE_ENDPOINTS_GITHUB": "https://git.acme.example/api/v3",
    }
    secrets = dict.fromkeys(["GH_ENTERPRISE_TOKEN", "NOTES_TOKEN", "MEMCASTLE_EMBEDDINGS_API_KEY", "OTHER"], "secret")
    home.environ |= needed | secrets | {"SSL_CERT_FILE": "authority.pem", "PI_CODING_AGENT_DIR": "/odd\x01"}
    answer, variables = install(home, manager)
    assert needed.items() <= variables.items()
    assert variables["SSL_CERT_FILE"] == str(home.path / "authority.pem")
    assert "secret" not in variables.values()
    assert Path(answer["path"]).stat().st_mode & 0o077 == 0
    assert {"GH_ENTERPRISE_TOKEN", "MEMCASTLE_EMBEDDINGS_API_KEY", "PI_CODING_AGENT_DIR"} <= set(answer["left_out"])
    assert "p%40ss" not in str(answer)


def test_a_daemon_with_only_the_units_variables_mines_behind_a_proxy_and_in_a_moved_place(
    home, daemon, tmp_path, monkeypatch
):
    fetch = "def acquire(self, run):\n    yield Raw('a', http.get('/').json())"
    home.add_source(fetch, '[permissions.http]\nbase_url = "https://api.example"')
    home.castle.sources.enable("markdown")
    home.write({"projects/rocket/memory/valve.md": "The valve sticks."}, "moved")
    home.write({"config.toml": '[embeddings]\nprovider = "none"'}, ".config/memcastle")
    with company_network(tmp_path, monkeypatch) as company:
        company.address = "198.18.0.7"
        company.host("api.example", lambda request: (200, "from behind the proxy"))
        home.environ |= {
            "HTTPS_PROXY": company.proxy.url("socks5"),
            "SSL_CERT_FILE": str(company.authority.file),
            "CLAUDE_CONFIG_DIR": str(home.path / "moved"),
        }
        for source in ("tested", "markdown"):
            home.json("miner", "set", source, "--source", source)
            home.json("miner", "run", source, "--detach")
        _, variables = install(home, "systemd")
        home.environ = {"HOME": str(home.path)} | variables | company.resolver_variables()
        home.may_fork = False
        running = daemon()
        castle = home.castle
        eventually(lambda: {job.status for job in castle.jobs.list()} <= {"completed", "failed"})
    assert home.texts() == ["The valve sticks.", "from behind the proxy"]
    assert PASSWORD not in running.log
