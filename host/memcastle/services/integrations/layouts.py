"""Where each agent keeps its servers, hooks and skills, and in what shape."""

from dataclasses import dataclass, field
from typing import Any, Literal

from memcastle.services.integrations.additions import Syntax


@dataclass(frozen=True, slots=True)
class ServerSettings:
    """The file in which an agent lists its MCP servers."""

    paths: tuple[str, ...]
    """The first that exists is taken, or else the first."""
    syntax: Syntax
    key: str = "mcpServers"
    extra: dict[str, Any] = field(default_factory=dict)
    """What a server's entry has beside its command."""
    has_one_command_list: bool = False
    """`command` lists the program and its arguments, and there is no `args`."""
    variables_key: str | None = None
    """Where to list the variables that a server may inherit, for an agent that withholds the others."""
    required: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    """These two are as in a `SettingsFile`."""


@dataclass(frozen=True, slots=True)
class HookSettings:
    """The file in which an agent lists the commands to run at its events."""

    path: str
    syntax: Syntax
    shape: Literal["groups", "commands"] = "groups"
    """Whether an event lists groups of commands, as in Claude Code, or the commands themselves."""
    timeout: int = 10
    """In the agent's own unit, which is seconds for most."""
    end_timeout: int = 10
    required: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Plugin:
    """The JavaScript that runs the hook, for an agent that has no command hooks."""

    path: str
    script: str
    """Its file in `integrations/`."""


@dataclass(frozen=True, slots=True)
class Layout:
    """What one agent needs. In a path, `{folder}` is the agent's folder and `{base}` the one that stands in for `~`."""

    programs: tuple[str, ...]
    folder: str
    folder_variable: str | None
    """The variable that moves the folder."""
    server: ServerSettings
    hooks: HookSettings | Plugin
    skills: str = "~/.agents/skills"
    base: str = "~"
    base_variable: str | None = None
    next_steps: tuple[str, ...] = ()


LAYOUTS = {
    "claude-code": Layout(
        programs=("claude",),
        folder="~/.claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        base_variable="CLAUDE_CONFIG_DIR",
        # Without `alwaysLoad`, a first prompt may be sent before the tools are there.
        server=ServerSettings(("{base}/.claude.json",), "json", extra={"type": "stdio", "alwaysLoad": True}),
        hooks=HookSettings("{folder}/settings.json", "json"),
        skills="{folder}/skills",
    ),
    "codex": Layout(
        programs=("codex",),
        folder="~/.codex",
        folder_variable="CODEX_HOME",
        server=ServerSettings(
            ("{folder}/config.toml",),
            "toml",
            key="mcp_servers",
            variables_key="env_vars",
            # A first prompt waits only 1 s for servers, which is too short. With `required = true` it would wait for
            # this one alone, but then Codex would not start whenever memcastle cannot.
            defaults={"mcp_optional_startup_grace_ms": 5_000},
        ),
        hooks=HookSettings("{folder}/hooks.json", "json", end_timeout=3),
        next_steps=("In Codex, open /hooks and trust memcastle's hooks. Until then it skips them without a word.",),
    ),
    "gemini": Layout(
        programs=("gemini",),
        folder="{base}/.gemini",
        folder_variable=None,
        base_variable="GEMINI_CLI_HOME",
        server=ServerSettings(("{folder}/settings.json",), "jsonc"),
        hooks=HookSettings("{folder}/settings.json", "jsonc", timeout=10_000, end_timeout=10_000),
        skills="{base}/.agents/skills",
        next_steps=("Gemini CLI runs servers and hooks only in folders that you trust. /permissions trusts one.",),
    ),
    "cursor": Layout(
        programs=("cursor", "cursor-agent"),
        folder="~/.cursor",
        folder_variable="CURSOR_CONFIG_DIR",
        server=ServerSettings(("{folder}/mcp.json",), "jsonc"),
        hooks=HookSettings("{folder}/hooks.json", "jsonc", shape="commands", required={"version": 1}),
        skills="{folder}/skills",
    ),
    "opencode": Layout(
        programs=("opencode",),
        base="~/.config",
        base_variable="XDG_CONFIG_HOME",
        folder="{base}/opencode",
        folder_variable="OPENCODE_CONFIG_DIR",
        server=ServerSettings(
            ("{folder}/opencode.json", "{folder}/opencode.jsonc"),
            "jsonc",
            key="mcp",
            extra={"type": "local"},
            has_one_command_list=True,
            # OpenCode would add it at its next start, and the file could then never be put back as it was.
            required={"$schema": "https://opencode.ai/config.json"},
        ),
        hooks=Plugin("{folder}/plugins/memcastle.js", "opencode.js"),
    ),
    "pi": Layout(
        programs=("pi",),
        folder="~/.pi/agent",
        folder_variable="PI_CODING_AGENT_DIR",
        # Without `exposure`, the model is not shown the tools.
        server=ServerSettings(("{folder}/mcp.json",), "json", extra={"exposure": "direct"}),
        hooks=Plugin("{folder}/extensions/memcastle.js", "pi.js"),
    ),
}
