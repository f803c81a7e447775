"""No upgrade widens what an enabled source may do. Enabling it again does."""

import json

import pytest

from memcastle_registry.consent import consent_digest
from support.home import Listener
from support.opencode import store_two_sessions, use_program

DIGESTS_IN_0_1 = {
    "cel": "808f36d32ad205c8",
    "chatgpt": "f25f1e896b41a274",
    "claude": "d23637557c11f718",
    "codex": "121791806d874220",
    "codex-notes": "23fdb4749c0b0b65",
    "directory": "87a2f87802f60002",
    "github": "8f08c004ac47eeb2",
    "markdown": "59242076530d0aa3",
    "opencode": "24cbb461543c2f7b",
    "pi": "23dead0f8338fbf1",
    "slack": "19ea6a4552ce1d91",
}


def enable_as_the_first_release_did(home, source):
    home.write({f"{source}/state.json": '{"state": "enabled"}'}, ".local/share/memcastle/sources")


@pytest.mark.parametrize("name", DIGESTS_IN_0_1)
def test_a_source_that_0_1_enabled_has_the_permissions_that_it_had_then(home, name):
    enable_as_the_first_release_did(home, name)
    manifest = home.castle.sources._context.catalog.get(name).manifest
    git = manifest.permissions.git
    if git:  # A remote alone grants nothing until the user has been asked about it.
        assert not git.read
        manifest = manifest.replace(permissions=manifest.permissions.replace(git=None))
    assert consent_digest(manifest)[:16] == DIGESTS_IN_0_1[name]


def pi_session(text):
    message = {"type": "message", "message": {"role": "user", "content": text}}
    return {"a.jsonl": json.dumps({"type": "session", "id": text}) + "\n" + json.dumps(message) + "\n"}


def test_pis_session_folder_is_read_once_the_source_is_enabled_again(home):
    home.write(pi_session("usual"), ".pi/agent/sessions")
    home.environ["PI_CODING_AGENT_SESSION_DIR"] = str(home.write(pi_session("moved"), "elsewhere"))
    enable_as_the_first_release_did(home, "pi")
    listener = Listener()
    assert home.mine("pi", observer=listener)["created"] == 1
    assert any("memcastle source enable pi" in line for line in listener.lines)
    assert "SESSION_DIR" not in str(home.castle.sources.show("pi").allowed)
    (offered,) = home.castle.sources.discover()
    assert str(home.path / "elsewhere") in offered.places

    assert "SESSION_DIR" in str(home.castle.sources.enable("pi").allowed)
    assert home.mine("pi")["created"] == 1
    assert len(home.texts()) == 2


def test_a_place_without_a_fallback_is_nowhere_while_its_variable_is_not_set(home):
    home.write(pi_session("usual"), ".pi/agent/sessions")
    home.environ["PI_CODING_AGENT_DIR"] = str(home.write(pi_session("moved"), "agent/sessions").parent)
    home.castle.sources.enable("pi")
    home.mine("pi")
    assert ["moved" in text for text in home.texts()] == [True]


def test_opencode_runs_its_program_and_reads_no_database_until_it_is_enabled_again(home):
    use_program(home)
    program = home.path / "bin/opencode"
    program.write_text(program.read_text().replace("case ", 'echo "$OPENCODE_DB" > "$HOME/seen"\ncase ', 1))
    home.environ["OPENCODE_DB"] = str(store_two_sessions(home).rename(home.path / "other.db"))
    assert home.mine("opencode")["access"]["files_read"] == 0
    assert (home.path / "seen").read_text() == "\n"

    home.castle.sources.enable("opencode")
    access = home.mine("opencode")["access"]
    assert (sum(access["databases"].values()), access["programs_run"]) == (1, 0)
