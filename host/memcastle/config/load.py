"""Read the settings: defaults, then the file, then the environment, then flags."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memcastle.config.config import Config
from memcastle.config.folders import Folders
from memcastle.config.settings import ProfileTable, ProviderTable, Settings, Table
from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.text import mebibytes
from memcastle_registry.tomltext import TomlError, TomlText, explain

_PREFIX = "MEMCASTLE_"

_SHORT_NAMES = {
    ("server", "bind"): "MEMCASTLE_BIND",
    ("server", "port"): "MEMCASTLE_PORT",
    ("logging", "level"): "MEMCASTLE_LOG",
    ("logging", "format"): "MEMCASTLE_LOG_FORMAT",
}

# Word processors and web pages put these in, and they look like the ones that TOML wants.
_LOOKALIKE = re.compile(r"[\u00a0\u2000-\u200f\u2018-\u201f\u202f\u3000]")

_Key = tuple[str, ...]
"""The tables that lead to a setting, and then its key."""


def load_config(
    file: Path | None = None, palace: Path | None = None, environ: Mapping[str, str] | None = None
) -> Config:
    """Return the config in force, or raise `InvalidInput` that names the line or the variable to correct.

    `file` and `palace` are the flags of those names. The default file may be missing, but one that is named may not.
    """
    environ = dict(os.environ if environ is None else environ)
    folders = Folders.of(environ)
    path = config_file(file, environ)
    is_named = path != folders.config / "config.toml" or file is not None
    toml = read_toml(path, "config::invalid") if is_named or os.path.lexists(path) else TomlText.empty()

    values = deepcopy(toml.values)
    variables = _variables(environ, values)
    overrides: dict[_Key, Any] = {key: environ[name].strip() for key, name in variables.items()}
    if palace is not None:
        overrides["palace", "path"] = os.path.abspath(folders.expand(str(palace)))
        overrides["store", "url"] = None
    for key, value in overrides.items():
        _override(values, key, value)

    try:
        settings = Settings.model_validate(values, context=folders)
    except ValidationError as error:
        location, cause = explain(error)
        variable = next((name for key, name in variables.items() if location[: len(key)] == key), None)
        if variable:
            message = f"{variable}: {cause}"
            help = f"Correct or unset {variable}."
        else:
            message = f"{toml.where(path, location)}: {'.'.join(location)}: {cause}"
            help = "Correct that line, or remove it to use the default."
        raise InvalidInput("config::invalid", message, help) from None
    return Config(settings=settings, file=path, folders=folders, environ=environ, toml=toml)


def config_file(file: Path | None, environ: Mapping[str, str]) -> Path:
    """Return the path of the config file: `file`, or else `MEMCASTLE_CONFIG`, or else the default."""
    folders = Folders.of(environ)
    named = file or environ.get("MEMCASTLE_CONFIG", "").strip()
    if named:
        return Path(folders.expand(str(named))).absolute()
    return folders.config / "config.toml"


def named_tables(values: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str, str], type[Table]]]:
    """Yield the location and the model of each embedding provider and profile among a file's values."""
    embeddings = values.get("embeddings")
    for group, model in (("providers", ProviderTable), ("profiles", ProfileTable)):
        tables = embeddings.get(group) if isinstance(embeddings, dict) else None
        if isinstance(tables, dict):
            for name in tables:
                yield ("embeddings", group, name), model


def read_toml(path: Path, code: str) -> TomlText:
    """Read a file of settings, or raise an error with `code` that names the file and the line."""
    try:
        if not path.is_file():
            raise OSError(0, "not a file" if path.exists() else "no such file")
        with path.open("rb") as file:
            data = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}"
        raise InvalidInput(code, message, "Check the path and its permissions.") from None
    if len(data) > limits.CONFIG_BYTES:
        raise InvalidInput(
            code, f"{path} is larger than {mebibytes(limits.CONFIG_BYTES)}", "Check that it is the right file."
        )
    try:
        return TomlText.parse(data)
    except TomlError as error:
        message = f"{path}:{error.line}: {error.cause}{_lookalike_hint(data, error.line)}"
        raise InvalidInput(code, message, "Correct that line; the file must be TOML.") from None


def _lookalike_hint(data: bytes, line_number: int) -> str:
    """Return words that name a lookalike character on that line, or nothing if it has none."""
    # A slice, since the error may lie past the last line.
    line = b"".join(data.splitlines()[line_number - 1 : line_number])
    if match := _LOOKALIKE.search(line.decode(errors="replace")):
        return f" (the line has a {unicodedata.name(match[0]).lower()})"
    return ""


def _override(values: dict[str, Any], key: _Key, value: object) -> None:
    """Set one setting among the file's values. Where something else stands in a table's place, validation fails."""
    table = values
    for name in key[:-1]:
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            return
    table[key[-1]] = value


def _variables(environ: Mapping[str, str], values: Mapping[str, Any]) -> dict[_Key, str]:
    """Return the names of the variables that are set and not blank, by the setting that each overrides."""
    names: dict[_Key, str] = {}
    for table, field in Settings.model_fields.items():
        prefix = f"{_PREFIX}{table.upper()}_"
        if isinstance(field.annotation, type) and issubclass(field.annotation, Table):
            keys = list(field.annotation.model_fields)
        else:  # `[endpoints]` takes any key.
            keys = [name.removeprefix(prefix).lower() for name in environ if name.startswith(prefix)]
        names |= {(table, key): prefix + key.upper() for key in keys}
    for location, model in named_tables(values):
        prefix = _PREFIX + "_".join(location).upper().replace("-", "_")
        names |= {(*location, key): f"{prefix}_{key.upper()}" for key in model.model_fields}
    spellings = [*names.items(), *_SHORT_NAMES.items()]  # A short name comes last, so it wins if both are set.
    return {key: name for key, name in spellings if environ.get(name, "").strip()}
