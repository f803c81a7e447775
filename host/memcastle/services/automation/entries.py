"""What the miner and trigger services share: reading and rewriting their entries in the config."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from memcastle.automation.scope import broadened
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import Automation, EntryFault, Kind, read_entry
from memcastle.config.config import Config
from memcastle.config.edit import Draft, drafting
from memcastle.config.edit_entries import put_entry
from memcastle.model.errors import Conflict, InvalidInput, NotFound, has_code
from memcastle.model.firings import TriggerState
from memcastle.model.serial import Result
from memcastle.model.text import as_texts, did_you_mean, shorten
from memcastle.services.context import Context
from memcastle_registry.tomltext import TomlText

_NEEDED = {"miners": ("source",), "triggers": ("miner", "type")}


@dataclass(frozen=True, slots=True)
class Reloaded(Result):
    """What the last edit that this process took up has changed, by name."""

    kind: str
    count: int
    added: list[str]
    removed: list[str]
    changed: list[str]
    enabled: list[str]
    disabled: list[str]
    broadened: list[str]

    def to_json(self) -> dict[str, Any]:
        lists = Result.to_json(self)
        return {lists.pop("kind"): lists.pop("count"), **lists}


class Editor:
    """The config file as it is now, under its lock."""

    def __init__(self, config: Config, draft: Draft) -> None:
        self._config, self._draft = config, draft
        self._read()

    def _read(self) -> None:
        self.catalog = Catalog(replace(self._config, toml=TomlText.parse(self._draft.text.encode())))
        self.automation = self.catalog.config.automation

    def written(self, kind: Kind, name: str) -> dict[str, Any]:
        return dict(self.automation.written[kind].get(name, {}))

    def put(self, kind: Kind, values: Mapping[str, Any]) -> None:
        if missing := [key for key in _NEEDED[kind] if key not in values]:
            message = f"a new {kind[:-1]} needs {' and '.join(f'--{key}' for key in missing)}"
            raise refused(kind, message)
        try:
            read_entry(kind, values, self._config.folders)
        except EntryFault as fault:
            raise refused(kind, str(fault)) from None
        self._draft.text = put_entry(self._draft.text, kind, values["name"], values)
        self._read()

    def remove(self, kind: Kind, name: str) -> None:
        self._draft.text = put_entry(self._draft.text, kind, name, None)
        self._read()


@contextmanager
def editing(context: Context) -> Iterator[Editor]:
    """Nothing is saved if the block raises."""
    try:
        with drafting(context.config) as draft:
            yield (editor := Editor(context.config, draft))
            context.live.check(editor.catalog.config)  # Or it would be saved, and not in force.
    except InvalidInput as error:
        if has_code(error, "config::invalid"):
            raise Conflict("miner::config_file", error.message, error.help) from None
        raise
    context.live.refresh(force=True)


def about_file(context: Context) -> dict[str, str | None]:
    error = context.live.error
    return {"config_file": str(context.config.file), "error": error.message if error else None}


def named(kind: Kind, automation: Automation, name: str) -> Any:
    entries = getattr(automation, kind)
    if name not in entries:
        raise NotFound(
            f"{kind[:-1]}::not_found",
            f"there is no {kind[:-1]} {shorten(name, 80)!r}",
            f"{did_you_mean(name, entries)}See `memcastle {kind[:-1]} list`.",
        )
    return entries[name]


def refused(kind: Kind, message: str, help: str = "") -> InvalidInput:
    noun = kind[:-1]
    return InvalidInput(f"{noun}::invalid", message, help or f"See `memcastle {noun} set --help`.")


def without(kind: Kind, values: Mapping[str, Any], keys: Sequence[str], optional: Sequence[str]) -> dict[str, Any]:
    keys = as_texts(keys)
    if unknown := [key for key in keys if key not in optional]:
        message = f"{shorten(unknown[0], 80)!r} cannot be unset"
        raise refused(kind, message, f"These can: {', '.join(optional) or 'none'}.")
    return {key: value for key, value in values.items() if key not in keys}


def reload(context: Context, kind: Kind) -> Reloaded:
    live = context.live
    now = getattr(live.refresh(force=True).automation, kind)
    if live.error:
        raise Conflict("miner::config_file", live.error.message, live.error.help)
    before = getattr(live.previous.pop(kind, live.current).automation, kind)
    differing = [name for name in now if name in before and now[name] != before[name]]
    switched = [name for name in differing if now[name].enabled != before[name].enabled]
    return Reloaded(
        kind=kind,
        count=len(now),
        added=[name for name in now if name not in before],
        removed=[name for name in before if name not in now],
        changed=[name for name in differing if _apart_from_switch(now[name]) != _apart_from_switch(before[name])],
        enabled=[name for name in switched if now[name].enabled],
        disabled=[name for name in switched if not now[name].enabled],
        broadened=[
            name
            for name in (differing if kind == "miners" else ())
            if broadened(before[name], now[name], context.catalog)
        ],
    )


def _apart_from_switch(entry: Any) -> Any:
    return entry.model_dump(exclude={"enabled"})


def reset_trigger(context: Context, name: str) -> None:
    """A later trigger of the same name starts with nothing of this one's."""
    if (firing := context.firing()).states([name]):
        firing.change(name, lambda _: TriggerState())
