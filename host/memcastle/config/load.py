"""Read the settings: defaults, then the file, then the environment, then flags."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from memcastle.config.config import Config
from memcastle.config.files import read_config_file
from memcastle.config.folders import Folders
from memcastle.config.settings import ProfileTable, ProviderTable, Settings
from memcastle.config.tables import Table, is_table, read_value
from memcastle.model.errors import InvalidInput
from memcastle_registry.tables import InvalidValue

_PREFIX = "MEMCASTLE_"

_SHORT_NAMES = {
    ("server", "bind"): "MEMCASTLE_BIND",
    ("server", "port"): "MEMCASTLE_PORT",
    ("logging", "level"): "MEMCASTLE_LOG",
    ("logging", "format"): "MEMCASTLE_LOG_FORMAT",
}

_Key = tuple[str, ...]
"""The tables that lead to a setting, and then its key."""


def load_config(
    file: Path | None = None,
    palace: Path | None = None,
    environ: Mapping[str, str] | None = None,
    *,
    only: Collection[str] | None = None,
) -> Config:
    """Return the config in force, or raise `InvalidInput` that names the line or the variable to correct.

    `file` and `palace` are the flags of those names. The default file may be missing, but one that is named may not.
    If `only` names some tables, all others keep their defaults, so a mistake in those does not matter.
    """
    environ = dict(os.environ if environ is None else environ)
    folders = Folders.of(environ)
    path, toml = read_config_file(file, environ)

    values = dict(toml.values)
    variables = _variables(environ, values)
    overrides: dict[_Key, Any] = {key: environ[name].strip() for key, name in variables.items()}
    if palace is not None:
        overrides["palace", "path"] = os.path.abspath(folders.expand(str(palace)))
        overrides["store", "url"] = None
    for key, value in overrides.items():
        _override(values, key, value)
    if only is not None:
        values = {table: values[table] for table in only if table in values}

    try:
        settings = read_value(Settings, values, folders)
    except InvalidValue as error:
        location = error.location
        variable = next((name for key, name in variables.items() if location[: len(key)] == key), None)
        if variable:
            message = f"{variable}: {error.cause}"
            help = f"Correct or unset {variable}."
        else:
            message = f"{toml.where(path, location)}: {'.'.join(location)}: {error.cause}"
            help = "Correct that line, or remove it to use the default."
        raise InvalidInput("config::invalid", message, help) from None
    return Config(settings=settings, file=path, folders=folders, environ=environ, toml=toml)


def setting_variables(config: Config) -> list[str]:
    """Return the names of the environment variables that override a setting of this config."""
    return sorted(_variables(config.environ, config.toml.values).values())


def named_tables(values: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str, str], type[Table]]]:
    """Yield the location and the model of each embedding provider and profile among a file's values."""
    embeddings = values.get("embeddings")
    for group, model in (("providers", ProviderTable), ("profiles", ProfileTable)):
        tables = embeddings.get(group) if isinstance(embeddings, dict) else None
        if isinstance(tables, dict):
            for name in tables:
                yield ("embeddings", group, name), model


def _override(values: dict[str, Any], key: _Key, value: object) -> None:
    """Set one setting among the file's values. Where something else stands in a table's place, validation fails."""
    table = values
    for name in key[:-1]:
        inner = table.get(name, {})
        if not isinstance(inner, dict):
            return
        table[name] = dict(inner)  # A copy, since the file's own values are kept too.
        table = table[name]
    table[key[-1]] = value


def _variables(environ: Mapping[str, str], values: Mapping[str, Any]) -> dict[_Key, str]:
    """Return the names of the variables that are set and not blank, by the setting that each overrides."""
    names: dict[_Key, str] = {}
    for table, annotation in Settings.types().items():
        prefix = f"{_PREFIX}{table.upper()}_"
        if is_table(annotation):
            keys = list(annotation.types())
        else:  # `[endpoints]` takes any key.
            keys = [name.removeprefix(prefix).lower() for name in environ if name.startswith(prefix)]
        names |= {(table, key): prefix + key.upper() for key in keys}
    for location, model in named_tables(values):
        prefix = _PREFIX + "_".join(location).upper().replace("-", "_")
        names |= {(*location, key): f"{prefix}_{key.upper()}" for key in model.types()}
    spellings = [*names.items(), *_SHORT_NAMES.items()]  # A short name comes last, so it wins if both are set.
    return {key: name for key, name in spellings if environ.get(name, "").strip()}
