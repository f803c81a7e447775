"""The config's `[[miners]]` and `[[triggers]]`. They are read on demand, so a mistake in one stops no search."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from memcastle.config.fields import AbsolutePath, AnyCase
from memcastle.config.folders import Folders
from memcastle.model import schedules
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.redaction import must_refuse
from memcastle.model.text import storable
from memcastle.model.times import parse_duration
from memcastle_registry.fields import Variable, matching
from memcastle_registry.tomltext import TomlText, explain

_SECRET_KEY = re.compile(r"(^|[_-])(password|passwd|token|secret|api[_-]?key|credentials?)($|[_-])", re.IGNORECASE)
_DAY = timedelta(days=1)


def _not_reserved(name: str) -> str:
    if name == "reload":
        raise ValueError("must not be `reload`")
    return name


def _harmless(text: str) -> str:
    """Return `text`, unless it is not valid UTF-8 or looks like a secret."""
    if storable(text) != text:
        raise ValueError("must be valid UTF-8")
    if must_refuse(text):
        if "://" in text:
            raise ValueError("is a URL with a secret in it, which cannot be saved: run `memcastle mine` for it instead")
        raise ValueError("looks like a secret: use `credential`, which only names where one is")
    return text


def _duration(least: str, most: str) -> BeforeValidator:
    """Return a validator that reads a duration such as `5m`, from `least` to `most`."""

    def read(value: object) -> timedelta:
        try:
            duration = parse_duration(str(value), "")
        except InvalidInput:
            raise ValueError("must be a number and a unit, such as 30s, 5m, 2h or 1d") from None
        if not parse_duration(least, "") <= duration <= parse_duration(most, ""):
            raise ValueError(f"must be from {least} to {most}")
        return duration

    return BeforeValidator(read)


def _clock_time(value: object) -> time:
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value).strip()):
        return time(hour=int(match[1]), minute=int(match[2]))
    raise ValueError("must be a time of day, such as 07:30 or 19:30")


Name = Annotated[
    str, matching(r"[a-z0-9_][a-z0-9_-]{0,63}", "up to 64 of a-z, 0-9, `_` and `-`"), AfterValidator(_not_reserved)
]
Text = Annotated[str, AfterValidator(_harmless)]
Period = Annotated[timedelta, _duration("1s", "3660d")]
Header = Annotated[str, AnyCase, matching(r"[a-z0-9_-]{1,100}", "the name of an HTTP header")]


class Strict(BaseModel):
    """A table in which an unknown key is an error. Its validator is built at first use."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Reference(Strict):
    """Says where a secret is. The config never holds the secret itself."""

    type: Annotated[Literal["env", "file", "oauth"], AnyCase]
    name: Annotated[Variable, AfterValidator(_harmless)] | None = None
    path: AbsolutePath | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needs_name = self.type == "env"
        needs_path = self.type == "file"
        if bool(self.name) != needs_name or bool(self.path) != needs_path:
            raise ValueError("type `env` takes `name`, `file` takes `path`, and `oauth` neither")
        return self

    @property
    def place(self) -> str:
        """Where the secret is, in words for a message."""
        if self.name:
            return f"${self.name}"
        if self.path:
            return str(self.path)
        return "`source auth`"

    def shown(self, check: Callable[[], object]) -> dict[str, Any]:
        """Describe the reference for users, and say whether the secret can be had: `check` raises if it cannot."""
        try:
            check()
        except MemcastleError:
            available = False
        else:
            available = True
        return {"kind": self.type, "place": self.place, "available": available}


class MinerEntry(Strict):
    """One `[[miners]]` entry: a source, and what to mine with it."""

    name: Name
    source: Text
    locator: Text | None = None
    wing: Text | None = None
    embedding_profile: Annotated[Text, AnyCase] | None = None
    enabled: bool = True
    credential: Reference | None = None
    options: dict[Text, Any] = {}

    @field_validator("locator")
    @classmethod
    def _expanded(cls, locator: str | None, info: ValidationInfo) -> str | None:
        assert isinstance(info.context, Folders)
        return None if locator is None else info.context.expand(locator)

    @field_validator("options")
    @classmethod
    def _as_texts(cls, options: dict[str, Any]) -> dict[str, str]:
        for key in options:
            if _SECRET_KEY.search(key):
                raise ValueError(f"`{key}` would hold a secret: use `credential`")
        return {key: _harmless(option_text(value)) for key, value in options.items()}


def option_text(value: object) -> str:
    """Return an option's value as the text that a source gets. A list is joined with commas."""
    match value:
        case bool():
            return str(value).lower()
        case date():
            return value.isoformat()
        case str() | int() | float():
            return str(value)
        case list() if not any(isinstance(item, list) for item in value):
            return ",".join(map(option_text, value))
    raise ValueError("must hold only texts, numbers, dates, booleans and lists of those")


class _Trigger(Strict):
    """The keys that every `[[triggers]]` entry has."""

    name: Name
    miner: Name
    type: Annotated[str, AnyCase]
    enabled: bool = False


class ScheduleTrigger(_Trigger):
    """A trigger that fires by the clock: at an interval, at a time of day, or by a cron expression."""

    every: Period | None = None
    at: Annotated[time, BeforeValidator(_clock_time)] | None = None
    cron: Text | None = None
    timezone: Text | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if (self.every is None) == (self.cron is None):
            raise ValueError("a schedule takes exactly one of `every` and `cron`")
        if self.at is not None and (self.every is None or self.every % _DAY):
            raise ValueError("`at` goes with an `every` of whole days, such as 1d")
        return self

    def schedule(self) -> schedules.Schedule:
        """Return when it fires. Raises `InvalidInput` for a bad time zone or cron expression."""
        zone = schedules.read_zone(self.timezone)
        if self.every is None:
            return schedules.read_cron(self.cron or "", zone)
        if self.at is None:
            return schedules.Interval(self.every)
        return schedules.Daily(self.every.days, self.at, zone)


class PollTrigger(_Trigger):
    """A trigger that runs its miner at an interval, and backs off while that fails."""

    every: Period
    max_backoff: Period | None = None


class WatchTrigger(_Trigger):
    """A trigger that fires when files change."""

    path: AbsolutePath | None = None
    """What to watch. If it is left out, all that the miner reads is watched."""
    debounce: Annotated[timedelta, _duration("100ms", "1h")] = timedelta(seconds=2)
    recursive: bool = True


class WebhookTrigger(_Trigger):
    """A trigger that fires when an authenticated HTTP request arrives."""

    credential: Reference | None = None
    auth: Annotated[Literal["hmac-sha256", "token"], AnyCase] = "hmac-sha256"
    header: Header | None = None
    prefix: Text | None = None
    encoding: Annotated[Literal["hex", "base64"], AnyCase] = "hex"
    delivery_header: Header = "x-github-delivery"

    @field_validator("credential")
    @classmethod
    def _is_shared(cls, credential: Reference | None) -> Reference | None:
        if credential and credential.type == "oauth":
            raise ValueError("must be of type `env` or `file`")
        return credential


TriggerEntry = ScheduleTrigger | PollTrigger | WatchTrigger | WebhookTrigger
TRIGGER_TYPES: dict[str, type[TriggerEntry]] = {
    "schedule": ScheduleTrigger,
    "poll": PollTrigger,
    "watch": WatchTrigger,
    "webhook": WebhookTrigger,
}
Kind = Literal["miners", "triggers"]


class InvalidEntry(Exception):
    """An entry is invalid. `location` holds the keys that lead to the bad value."""

    def __init__(self, location: tuple[str, ...], cause: str) -> None:
        parts = (".".join(location), cause)
        super().__init__(": ".join(part for part in parts if part))
        self.location = location


def read_entry(kind: Kind, values: Mapping[str, Any], folders: Folders) -> Any:
    """Validate the values of one entry, and return the miner or the trigger. Raises `InvalidEntry`."""
    model: type[Strict] | None = MinerEntry
    if kind == "triggers":
        model = TRIGGER_TYPES.get(str(values.get("type")).strip().lower())
    if model is None:
        raise InvalidEntry(("type",), f"must be one of {', '.join(TRIGGER_TYPES)}")
    try:
        return model.model_validate(values, context=folders)
    except ValidationError as error:
        location, cause = explain(error)
        if len(location) == 1 and location[0] not in model.model_fields:
            cause += f" (the keys are {', '.join(model.model_fields)})"
        raise InvalidEntry(location, cause) from None


@dataclass(frozen=True, slots=True)
class Automation:
    """The miners and triggers of a config file, by name."""

    miners: dict[str, MinerEntry]
    triggers: dict[str, TriggerEntry]
    written: dict[Kind, dict[str, dict[str, Any]]]
    """The entries as the file has them, by name."""
    bad_schedules: dict[str, InvalidInput]
    """The error of each trigger whose schedule cannot be read. Such a trigger cannot fire, but stops no other."""

    @classmethod
    def read(cls, toml: TomlText, file: Path, folders: Folders) -> Self:
        """Read the entries of `toml`, the text of `file`. Raises `InvalidInput` for a bad one."""
        miners = _read_all("miners", toml, file, folders)
        triggers = _read_all("triggers", toml, file, folders)
        return cls(
            miners=miners,
            triggers=triggers,
            written={"miners": _as_written("miners", toml), "triggers": _as_written("triggers", toml)},
            bad_schedules=_bad_schedules(triggers),
        )


def _as_written(kind: Kind, toml: TomlText) -> dict[str, dict[str, Any]]:
    return {values["name"]: values for values in toml.values.get(kind, [])}


def _bad_schedules(triggers: Mapping[str, TriggerEntry]) -> dict[str, InvalidInput]:
    errors = {}
    for name, trigger in triggers.items():
        if isinstance(trigger, ScheduleTrigger):
            try:
                trigger.schedule()
            except InvalidInput as error:
                errors[name] = error
    return errors


def _read_all(kind: Kind, toml: TomlText, file: Path, folders: Folders) -> dict[str, Any]:
    """Return the entries of one kind by name, or raise an error that names the line of the first bad one."""

    def invalid(location: tuple[str, ...], cause: object) -> InvalidInput:
        message = f"{toml.where(file, (kind, *location))}: {cause}"
        return InvalidInput("config::invalid", message, f"Correct that entry of [[{kind}]].")

    listed = toml.values.get(kind, [])
    if not isinstance(listed, list) or not all(isinstance(values, dict) for values in listed):
        raise invalid((), f"each of the {kind} must start with [[{kind}]], in double brackets")
    entries: dict[str, Any] = {}
    for number, values in enumerate(listed):
        try:
            entry = read_entry(kind, values, folders)
        except InvalidEntry as error:
            raise invalid((str(number), *error.location), f"{kind}: {error}") from None
        if entry.name in entries:
            raise invalid((str(number), "name"), f"two {kind} are named {entry.name}")
        entries[entry.name] = entry
    return entries
