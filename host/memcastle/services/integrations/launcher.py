"""The script through which an agent starts memcastle.

Agents pass on different parts of their environment, and each expands variables in its settings in its own way. So the
settings name only this script, which leads to the Python, the config and the palace of the command that installed it.
When those move, the settings stay as they are, and a hook that the user has trusted stays trusted.
"""

import shlex

from memcastle.config.config import Config
from memcastle.config.files import config_file
from memcastle.config.load import load_config, setting_variables
from memcastle.config.settings import PASSWORD_IN_URL
from memcastle.model.redaction import redact
from memcastle.services.integrations.receipts import Choices

STORE_VARIABLE = "MEMCASTLE_STORE_URL"


def locating_flags(config: Config) -> list[str]:
    """Return the flags that lead another command with the same variables to this config file and this palace."""
    flags = []
    is_default_file = config.file == config_file(None, {**config.environ, "MEMCASTLE_CONFIG": ""})
    if not is_default_file:
        flags += ["--config", str(config.file)]
    without_palace_flag = load_config(None if is_default_file else config.file, None, config.environ)
    if without_palace_flag.palace_path != config.palace_path:
        flags += ["--palace", str(config.palace_path)]
    return flags


def carried_variables(config: Config) -> dict[str, str]:
    """Return the variables that place memcastle's folders, and those that override a setting and hold no secret."""
    folders = config.folders
    variables = {
        "XDG_CONFIG_HOME": str(folders.config.parent),
        "XDG_DATA_HOME": str(folders.data.parent),
        "XDG_STATE_HOME": str(folders.state.parent),
        "XDG_CACHE_HOME": str(folders.cache.parent),
    }
    secrets = secret_variables(config)
    return variables | {name: config.environ[name] for name in setting_variables(config) if name not in secrets}


def secret_variables(config: Config) -> list[str]:
    """Return the names of the variables that override a setting with a secret, which is never written down."""
    return [name for name in setting_variables(config) if _is_secret(name, config.environ[name])]


def _is_secret(name: str, value: str) -> bool:
    return name.endswith(("_TOKEN", "_API_KEY")) or bool(PASSWORD_IN_URL.search(value)) or redact(value) != value


def launcher_script(choices: Choices) -> bytes:
    """Return the script, for any POSIX shell."""
    lines = ["#!/bin/sh", "# Starts memcastle for an agent. `memcastle integration` writes this file anew."]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in choices.variables.items()]
    if STORE_VARIABLE in choices.secret_variables:
        # Without it, memcastle would quietly use another palace.
        lines += [
            f'if [ -z "${STORE_VARIABLE}" ]; then',
            f"    echo 'memcastle: start the agent with {STORE_VARIABLE} set, or put store.url in the config' >&2",
            "    exit 1",
            "fi",
        ]
    # With -P, a `memcastle` folder in the agent's project is not taken for the package.
    command = shlex.join([choices.python, "-P", "-m", "memcastle", *choices.flags])
    lines.append(f'exec {command} "$@"')
    return "\n".join([*lines, ""]).encode()
