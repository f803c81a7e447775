"""Find and read a source's cases. A case is a folder with `case.json`, and whatever the source is to read."""

import base64
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from memcastle.model.errors import InvalidInput
from memcastle.model.times import Micros, read_instant, to_micros
from memcastle.private_files import coded_os_errors, replace_file
from memcastle_registry.fields import ProjectPath
from memcastle_registry.models import Strict
from memcastle_registry.tomltext import explain

CASE_FILE = "case.json"

_LAST_TIME = to_micros(datetime(2201, 1, 1, tzinfo=UTC))


class ExpectedDocument(Strict):
    """A document that the source should give. A field that is left out is not compared."""

    external_id: str
    title: str | None = None
    kind: Literal["file", "manual", "transcript", "other"]
    tags: list[str] | None = None
    room: str | None = None
    superseded: bool | None = None
    links: list[str] | None = None
    thread: dict[str, Any] | None = None
    activity: dict[str, Any] | None = None
    workspace: dict[str, Any] | None = None
    segments: list[str]


def read_time(text: object) -> Micros:
    """Return the time that a text names, or raise `ValueError` unless a guest's clock can show it."""
    time = read_instant(text) if isinstance(text, str) else None
    if time is None or not 0 <= time < _LAST_TIME:
        raise ValueError("must be a time from 1970 to 2200, such as 2026-09-01T12:00:00Z")
    return time


def _check_time(text: str) -> str:
    read_time(text)
    return text


def _check_base64(text: str) -> str:
    try:
        base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("must be base64") from None
    return text


Time = Annotated[str, AfterValidator(_check_time)]


class Commit(Strict):
    """A commit of a case's repository. Its paths are relative to that repository."""

    message: str
    write: dict[ProjectPath, str] = {}
    delete: list[ProjectPath] = []


class Changes(Strict):
    """Changes to the files, databases and repositories in a case's folder, which are made in this order."""

    delete: list[ProjectPath] = []
    write: dict[ProjectPath, str] = {}
    write_base64: dict[ProjectPath, Annotated[str, AfterValidator(_check_base64)]] = {}
    append: dict[ProjectPath, str] = {}
    sql: dict[ProjectPath, list[str]] = {}
    commit: dict[ProjectPath, list[Commit]] = {}


class Step(Changes):
    """A change at the origin, after which the source runs again from its cursor."""

    description: str
    now: Time | None = None
    full: bool = False
    documents: list[ExpectedDocument] | None = None


class Case(Changes):
    """The contents of `case.json`: what the source is asked for, what it should give, and what then changes.

    Its own changes build the origin, before the first run.
    """

    name: str
    description: str = ""
    locator: str | None = None
    options: dict[str, str] = {}
    env: dict[str, str] = {}
    now: Time | None = None
    exempt: list[Literal["checkpoints", "full"]] = []
    limit: int = Field(default=100, ge=1)
    skipped: list[str] | None = None
    documents: list[ExpectedDocument] | None = None
    steps: list[Step] = []


def find_cases(fixtures: Path) -> list[tuple[Path, Case]]:
    """Return the folder and the contents of each case, in order of the cases' names. Raise if there is none."""
    paths = sorted(fixtures.glob(f"*/{CASE_FILE}"))
    if not paths:
        raise invalid_case(
            f"there is no case in {fixtures}",
            f'Write {{"name": "basic", "locator": "input"}} to {fixtures}/basic/{CASE_FILE}, '
            "put something to mine beside it, and run with --update.",
        )
    cases = [(path.parent, _read_case(path)) for path in paths]
    return sorted(cases, key=lambda pair: pair[1].name)


def folders_without_a_case(fixtures: Path) -> list[Path]:
    """Return the folders among the cases that have no `case.json`, as when its name is mistyped."""
    folders = [path for path in sorted(fixtures.glob("[!._]*")) if path.is_dir()]
    return [folder for folder in folders if not os.path.exists(folder / CASE_FILE)]


def _read_case(path: Path) -> Case:
    try:
        return Case.model_validate(read_json(path))
    except ValidationError as error:
        location, cause = explain(error)
        raise invalid_case(f"{path}: {'.'.join(location)}: {cause}") from None


def read_json(path: Path) -> Any:
    """Parse one of a case's JSON files, or raise an error that names the file."""
    try:
        with coded_os_errors(path):
            return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise invalid_case(f"{path}:{error.lineno}: {error.msg}") from None
    except (UnicodeError, RecursionError):
        raise invalid_case(f"{path} is not JSON in UTF-8") from None


def write_json(path: Path, value: Any) -> None:
    """Replace one of a case's JSON files, indented for people to read."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    replace_file(path, text.encode(), 0o644)


def invalid_case(message: str, help: str = "Correct it.") -> InvalidInput:
    """Return the error for a case that is missing or cannot be used."""
    return InvalidInput("source::case_invalid", message, help)
