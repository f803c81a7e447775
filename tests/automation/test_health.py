import json

import pytest

from support.home import fails
from support.registry import agree


def status(home):
    code, out, _ = home.run("status")
    return code, [(each["area"], each["check"]) for each in json.loads(out)["problems"]]


def doctor(home):
    """Its exit status, and the findings that are not good."""
    code, out, _ = home.run("doctor")
    findings = json.loads(out)["findings"]
    return code, [each for each in findings if each["status"] in ("warning", "error")]


def test_status_is_3_without_a_daemon_and_flags_the_miners_that_wait_for_one(home, notes):
    assert status(home) == (3, [])
    home.castle.keep_fresh("directory", notes, every="1h")
    assert status(home) == (3, [("miners", "stale")])
    home.castle.miners.disable("notes")
    assert home.castle.status().problems == []


def test_status_is_1_while_a_miner_is_signed_out_or_stale_and_0_once_it_has_run(home, api, daemon):
    token = home.write({}, "keys") / "token"
    miners = home.castle.miners
    miners.set("m", source="tested", credential={"type": "file", "path": str(token)})
    daemon()
    assert status(home) == (1, [("miners", "signed_out")])
    token.write_text("revoked")
    with fails("credential::required"):
        miners.run("m")
    [problem] = home.castle.status().problems
    assert (problem.check, str(token) in problem.remediation) == ("signed_out", True)
    token.write_text("good")
    miners.run("m")
    assert status(home) == (0, [])
    home.add_source("def acquire(self, run):\n    raise Failed('burst')", name="boiler")
    miners.set("boiler", source="boiler")
    with fails("source::failed"):
        miners.run("boiler")
    assert status(home) == (1, [("miners", "stale")])


def test_doctor_finds_nothing_wrong_in_an_empty_home_and_leaves_it_empty(home):
    assert doctor(home) == (0, [])
    assert list(home.path.iterdir()) == []


@pytest.mark.parametrize(
    "text", ["[server]\nport = ", "[server]\nport = 70000", '[[miners]]\nname = "A"\nsource = "pi"']
)
def test_doctor_names_the_line_of_a_broken_config(home, config, text):
    config.write_text(text)
    code, out, _ = home.run("doctor")
    [finding] = [each for each in json.loads(out)["findings"] if each["area"] == "config"]
    assert (code, finding["status"]) == (1, "error")
    assert finding["summary"].startswith(f"{config}:2:")
    assert finding["remediation"].startswith("Correct that")


def test_doctor_only_warns_of_a_misspelt_setting(home, config):
    config.write_text("[server]\nprot = 1\n")
    code, [finding] = doctor(home)
    assert (code, finding["status"]) == (0, "warning")
    assert "`port`" in finding["remediation"]


def test_doctor_names_an_altered_package_until_it_is_installed_again(home, publisher):
    project = str(publisher.project())
    home.castle.packages.install(project, consent=agree, enable=True)
    [file] = (home.path / ".local/share/memcastle/sources/demo").glob("*/source.py")
    file.write_text(file.read_text() + "# altered")
    code, [finding] = doctor(home)
    assert (code, finding["area"]) == (1, "sources")
    assert "demo" in finding["summary"]
    assert "memcastle source install" in finding["remediation"]
    home.castle.packages.install(project, consent=agree, enable=True)
    assert doctor(home) == (0, [])


def test_doctor_names_a_missing_credential_until_it_is_there(home, api):
    code, [finding] = doctor(home)
    assert (code, finding["remediation"]) == (1, "Run `memcastle source auth tested`.")
    home.castle.miners.set("m", source="tested", credential={"type": "env", "name": "THE_TOKEN"})
    code, shown = home.terminal("doctor")
    assert code == 1
    assert "$THE_TOKEN is not set" in shown
    assert "Set it where the daemon starts" in shown
    home.environ["THE_TOKEN"] = "one"
    assert doctor(home) == (0, [])
