"""Set a real coding agent up to talk to the stand-in for the model, and have it take one prompt."""

import json
import subprocess
from typing import NamedTuple

from support import agent_programs


class Setup(NamedTuple):
    """What makes an agent use the stand-in, keep quiet on the network, and run without a person."""

    files: dict
    """The user's own settings, by path under the home folder."""
    variables: dict
    arguments: list
    """The prompt comes after them."""


def _claude_code(url):
    quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"]
    return Setup(
        {".claude/settings.json": '{\n\t"permissions": {"allow": ["mcp__memcastle"]}\n}'},
        {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", **dict.fromkeys(quiet, "1")},
        ["-p"],
    )


def _codex(url):
    config = f"""\
# The stand-in.
model = "m"
model_provider = "x"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.x]
name = "x"
base_url = "{url}/v1"
wire_api = "responses"
"""
    # A person would trust the hooks in /hooks.
    flags = ["--dangerously-bypass-hook-trust"]
    return Setup({".codex/config.toml": config}, {}, ["exec", "--skip-git-repo-check", *flags])


def _gemini(url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    return Setup(
        {".gemini/settings.json": f"// The stand-in.\n{json.dumps(settings, indent=4)}"},
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        ["-m", "m", "--allowed-mcp-server-names", "memcastle", "--approval-mode", "yolo", "-p"],
    )


def _opencode(url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": {}}}
    config = f'{{\n  // The stand-in.\n  "provider": {json.dumps({"x": provider})},\n}}\n'
    quiet = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
    return Setup(
        {".config/opencode/opencode.jsonc": config},
        # Before it loads any plugin, it asks npm for its own library of them.
        {f"OPENCODE_DISABLE_{name}": "1" for name in quiet} | {"npm_config_offline": "true"},
        ["run", "-m", "x/m"],
    )


def _pi(url):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "none", "models": [{"id": "m"}]}
    return Setup(
        {".pi/agent/models.json": json.dumps({"providers": {"x": provider}})},
        {"PI_OFFLINE": "1"},
        ["--model", "x/m", "-p"],
    )


SETUPS = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini, "opencode": _opencode, "pi": _pi}


class RealAgent:
    """An agent in a home folder, with its own settings written."""

    def __init__(self, id, home, model, project):
        self.id = id
        self.home = home
        self.model = model
        self.project = project
        self.setup = SETUPS[id](model.url)
        home.write(self.setup.files, ".")

    def run(self, prompt, *script, **variables):
        """Start a session with one prompt, which the model answers by `script`. Returns what the model was sent.

        The agent gets none of the variables that memcastle was installed with.
        """
        self.model.script = list(script)
        self.model.requests = []
        environ = {"HOME": str(self.home.path), "PATH": agent_programs.search_path()}
        finished = subprocess.run(
            [agent_programs.program(self.id), *self.setup.arguments, prompt],
            env=environ | self.setup.variables | variables,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        said = finished.stdout + finished.stderr
        assert finished.returncode == 0, said
        assert self.model.script == [], f"the model was not offered memcastle's tools, or was not asked again: {said}"
        return self.model.requests
