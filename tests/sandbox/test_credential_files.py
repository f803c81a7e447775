"""No grant reaches an agent's credentials, and what lies beside them can still be read."""

import json

import pytest

from support.home import fails

CREDENTIALS = """
    .claude/.credentials.json .claude.json .claude/backups/.claude.json.backup.1 .codex/auth.json
    .codex/.credentials.json .gemini/oauth_creds.json .gemini/.env .gemini/mcp-oauth-tokens.json
    .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json .pi/agent/auth.json .copilot/config.json
    .config/github-copilot/apps.json .cursor/cli-config.json .config/cursor/auth.json .config/gh/hosts.yml
""".split()
TRANSCRIPTS = ".claude/projects/app/a.jsonl .codex/sessions/a.jsonl .pi/agent/sessions/a.jsonl".split()
MOVED = {
    "CLAUDE_CONFIG_DIR": ".credentials.json",
    "CODEX_HOME": "auth.json",
    "GEMINI_CLI_HOME": ".gemini/oauth_creds.json",
    "PI_CODING_AGENT_DIR": "auth.json",
    "COPILOT_HOME": "config.json",
    "CURSOR_CONFIG_DIR": "cli-config.json",
    "GH_CONFIG_DIR": "hosts.yml",
    "XDG_CONFIG_HOME": "gh/hosts.yml",
    "XDG_DATA_HOME": "opencode/auth.json",
}


def readable(home, root, names):
    """Those of `names` that a source which is granted `root` can read: through `files`, and through WASI."""
    home.add_source(
        f"""
        def acquire(self, run):
            import json
            found = {{"files": [], "wasi": []}}
            for name in {names!r}:
                for way, read in (("files", files.read_text), ("wasi", open)):
                    try:
                        read(run.request.locator + "/" + name)
                        found[way].append(name)
                    except (HostError, OSError):
                        pass
            yield Raw("found", json.dumps(found))
        """,
        '[permissions.filesystem]\nread = ["locator"]\n',
    )
    home.mine("tested", root)
    return json.loads(home.texts()[0])


def both_ways(names):
    return {"files": names, "wasi": names}


@pytest.mark.parametrize("granted", ["", ".claude/", ".codex/"])
def test_credentials_cannot_be_read_and_transcripts_beside_them_can(home, granted):
    home.write(dict.fromkeys(CREDENTIALS + TRANSCRIPTS, "text"), ".")

    def inside(names):
        return [name.removeprefix(granted) for name in names if name.startswith(granted)]

    assert readable(home, home.path / granted, inside(CREDENTIALS + TRANSCRIPTS)) == both_ways(inside(TRANSCRIPTS))


def test_credentials_are_protected_where_a_variable_moves_them_and_where_they_were(home):
    home.environ |= {variable: str(home.path / "moved" / variable) for variable in MOVED}
    names = [f"moved/{variable}/{name}" for variable, name in MOVED.items()]
    names += [".codex/auth.json", "moved/CODEX_HOME/sessions/a.jsonl"]
    home.write(dict.fromkeys(names, "text"), ".")
    assert readable(home, home.path, names) == both_ways(names[-1:])


def test_no_link_leads_to_a_credential(home):
    names = ["codex/auth.json", "claude/token", "ssh/key", "notes/a.txt"]
    dotfiles = home.write(dict.fromkeys(names, "text"), "dotfiles")
    home.write({".pi/agent/auth.json": "text", ".claude/settings.json": "{}", ".ssh/config": ""}, ".")
    (home.path / ".codex").symlink_to(dotfiles / "codex")
    (home.path / ".claude/.credentials.json").symlink_to(dotfiles / "claude/token")
    (home.path / ".ssh/id_rsa").symlink_to(dotfiles / "ssh/key")
    (dotfiles / "notes/soft").symlink_to("../codex/auth.json")
    (dotfiles / "backup").mkdir()
    (dotfiles / "backup/hard").hardlink_to(home.path / ".pi/agent/auth.json")
    assert readable(home, dotfiles, [*names, "notes/soft", "backup/hard"]) == both_ways(["notes/a.txt"])


def test_a_credential_file_cannot_be_named_as_the_place(home):
    home.write({".gemini/oauth_creds.json": "text"}, ".")
    with fails("source::permission_denied", "holds keys"):
        home.mine(home.path / ".gemini/oauth_creds.json")
