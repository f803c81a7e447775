"""The names of the commands, and the module of each."""

from importlib import import_module
from types import ModuleType

# Each command's module. Only the one that runs is imported. `help_groups.py` gives each its place in the help.
COMMANDS = {
    "init": "init",
    "mine": "mine",
    "search": "search",
    "show": "show",
    "timeline": "timeline",
    "ui": "ui",
    "tui": "tui",
    "note": "note",
    "memory": "memory",
    "entity": "entity",
    "fact": "fact",
    "digest": "digest",
    "sources": "sources",
    "source": "source",
    "plugin": "plugin",
    "registry": "registry",
    "wing": "wing",
    "room": "room",
    "drawer": "drawer",
    "reconcile": "reconcile",
    "status": "status",
    "embed": "embed",
    "extract": "extract",
    "links": "links",
    "export": "export",
    "import": "import_",
    "audit": "audit",
    "repair": "repair",
    "migrate": "migrate",
    "db": "db",
    "forget": "forget",
    "prune": "prune",
    "move": "move",
    "miner": "miner",
    "trigger": "trigger",
    "job": "job",
    "daemon": "daemon",
    "serve": "serve",
    "worker": "worker",
    "auth": "auth",
    "integration": "integration",
    "mcp": "mcp",
    "hook": "hook",
    "recall": "recall",
    "wake-up": "wake_up",
    "diary": "diary",
    "checkpoint": "checkpoint",
    "doctor": "doctor",
    "completions": "completions",
}
# Other spellings that are accepted, but not listed in the help.
ALIASES = {
    "wings": "wing",
    "rooms": "room",
    "drawers": "drawer",
    "jobs": "job",
    "memories": "memory",
    "entities": "entity",
    "facts": "fact",
    "integrations": "integration",
    "miners": "miner",
    "plugins": "plugin",
    "triggers": "trigger",
    "wake_up": "wake-up",
}

QUICK = {"import", "mine", "note", "recall", "search", "show", "timeline", "wake-up"}
"""The commands that start without typer if their words are plain. They declare them with `parameters.py` alone."""


def module_of(name: str) -> ModuleType:
    """Import a command's module.

    It offers either a group, as `app`, or one function that has the module's name. For a function, it may set
    `CONTEXT_SETTINGS` too.
    """
    return import_module(f"memcastle.cli.{COMMANDS[name]}")
