import plistlib
import sys
from pathlib import Path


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
