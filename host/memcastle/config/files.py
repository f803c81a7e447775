"""Find and read files of settings, without checking what they say."""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from memcastle.config.folders import Folders
from memcastle.model import limits
from memcastle.model.deferred import pattern
from memcastle.model.errors import InvalidInput
from memcastle.model.text import mebibytes
from memcastle_registry.tomltext import TomlError, TomlText

# Word processors and web pages put these in, and they look like the ones that TOML wants.
_LOOKALIKE = pattern(r"[\u00a0\u2000-\u200f\u2018-\u201f\u202f\u3000]")


def config_file(file: Path | None, environ: Mapping[str, str]) -> Path:
    """Return the path of the config file: `file`, or else `MEMCASTLE_CONFIG`, or else the default."""
    folders = Folders.of(environ)
    named = file or environ.get("MEMCASTLE_CONFIG", "").strip()
    if named:
        return Path(folders.expand(str(named))).absolute()
    return folders.config / "config.toml"


def read_config_file(file: Path | None, environ: Mapping[str, str]) -> tuple[Path, TomlText]:
    """Return the config file's path and contents. The default file may be missing, but one that is named may not."""
    path = config_file(file, environ)
    is_named = path != Folders.of(environ).config / "config.toml" or file is not None
    if is_named or os.path.lexists(path):
        return path, read_toml(path, "config::invalid")
    return path, TomlText.empty()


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
