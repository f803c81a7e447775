"""Read and rewrite the entries of miners and triggers in the config."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from memcastle.automation.scope import broadened
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import Automation, InvalidEntry, Kind, read_entry
from memcastle.config.config import Config
from memcastle.config.edit import Draft, editing_text
from memcastle.config.edit_entries import put_entry
from memcastle.model.errors import Conflict, InvalidInput, NotFound, has_code
from memcastle.model.firings import TriggerState
from memcastle.model.serial import Result
from memcastle.model.text import as_texts, did_you_mean, shorten
from memcastle.services.context import Context
from memcastle_registry.tomltext import TomlText

_REQUIRED_KEYS = {"miners": ("source",), "triggers": ("miner", "type")}


@dataclass(frozen=True, slots=True)
class Reloaded(Result):
    """What the last edit that this process took up has changed, by name."""

    kind: str
    """`miners` or `triggers`."""
    count: int
    """How many there are now."""
    added: list[str]
    removed: list[str]
    changed: list[str]
    """Those that differ in more than being enabled."""
    enabled: list[str]
    disabled: list[str]
    broadened: list[str]
    """The miners that could now mine more than before."""

    def to_json(self) -> dict[str, Any]:
        lists = Result.to_json(self)
        del lists["kind"], lists["count"]
        return {self.kind: self.count, **lists}


class Editor:
    """A draft of the config file, under its lock. `catalog` and `automation` follow each change to the draft."""

    def __init__(self, config: Config, draft: Draft) -> None:
        self._config = config
        self._draft = draft
        self._read()

    def _read(self) -> None:
        toml = TomlText.parse(self._draft.text.encode())
        self.catalog = Catalog(replace(self._config, toml=toml))
        self.automation = self.catalog.config.automation

    def written(self, kind: Kind, name: str) -> dict[str, Any]:
        """Return a copy of an entry's values as the file has them, without defaults. It is empty for a new entry."""
        return dict(self.automation.written[kind].get(name, {}))

    def put(self, kind: Kind, values: Mapping[str, Any]) -> None:
        """Add an entry to the draft, or replace the one of its name. Raise if it is not valid."""
        missing_flags = [f"--{key}" for key in _REQUIRED_KEYS[kind] if key not in values]
        if missing_flags:
            raise invalid_entry(kind, f"a new {_singular(kind)} needs {' and '.join(missing_flags)}")
        try:
            read_entry(kind, values, self._config.folders)
        except InvalidEntry as error:
            raise invalid_entry(kind, str(error)) from None
        self._draft.text = put_entry(self._draft.text, kind, values["name"], values)
        self._read()

    def remove(self, kind: Kind, name: str) -> None:
        """Take an entry out of the draft."""
        self._draft.text = put_entry(self._draft.text, kind, name, None)
        self._read()


@contextmanager
def editing(context: Context) -> Iterator[Editor]:
    """Yield an editor of the config file, then save the draft and put it in force, unless the block raises."""
    try:
        with editing_text(context.config) as draft:
            editor = Editor(context.config, draft)
            yield editor
            context.live.check(editor.catalog.config)  # Or it would be saved, and not in force.
    except InvalidInput as error:
        if has_code(error, "config::invalid"):
            raise Conflict("miner::config_file", error.message, error.help) from None
        raise
    context.live.refresh(force=True)


def config_file_status(context: Context) -> dict[str, str | None]:
    """Return the config file's path, and why its last edit is not in force, if it is not."""
    error = context.live.error
    return {"config_file": str(context.config.file), "error": error.message if error else None}


def get_entry(kind: Kind, automation: Automation, name: str) -> Any:
    """Return the miner or the trigger of that name, or raise `NotFound`."""
    entries = getattr(automation, kind)
    if name not in entries:
        noun = _singular(kind)
        raise NotFound(
            f"{noun}::not_found",
            f"there is no {noun} {shorten(name, 80)!r}",
            f"{did_you_mean(name, entries)}See `memcastle {noun} list`.",
        )
    return entries[name]


def invalid_entry(kind: Kind, message: str, help: str = "") -> InvalidInput:
    """Return the error for a miner or a trigger that cannot be saved as it is given."""
    noun = _singular(kind)
    return InvalidInput(f"{noun}::invalid", message, help or f"See `memcastle {noun} set --help`.")


def without_keys(kind: Kind, values: Mapping[str, Any], keys: Sequence[str], optional: Sequence[str]) -> dict[str, Any]:
    """Return the values without the keys that the user unsets. Raise if one of those is not `optional`."""
    keys = as_texts(keys)
    unknown = [key for key in keys if key not in optional]
    if unknown:
        message = f"{shorten(unknown[0], 80)!r} cannot be unset"
        raise invalid_entry(kind, message, f"These can: {', '.join(optional) or 'none'}.")
    return {key: value for key, value in values.items() if key not in keys}


def reload(context: Context, kind: Kind) -> Reloaded:
    """Read the config file again, and return what its last edit has changed. Each edit is reported once."""
    live = context.live
    now = getattr(live.refresh(force=True).automation, kind)
    if live.error:
        raise Conflict("miner::config_file", live.error.message, live.error.help)
    previous_config = live.previous.pop(kind, live.current)
    before = getattr(previous_config.automation, kind)
    differing = [name for name in now if name in before and now[name] != before[name]]
    switched = [name for name in differing if now[name].enabled != before[name].enabled]
    wider = []
    if kind == "miners":
        wider = [name for name in differing if broadened(before[name], now[name], context.catalog)]
    return Reloaded(
        kind=kind,
        count=len(now),
        added=[name for name in now if name not in before],
        removed=[name for name in before if name not in now],
        changed=[name for name in differing if _all_but_enabled(now[name]) != _all_but_enabled(before[name])],
        enabled=[name for name in switched if now[name].enabled],
        disabled=[name for name in switched if not now[name].enabled],
        broadened=wider,
    )


def reset_trigger(context: Context, name: str) -> None:
    """Clear a trigger's stored state, so that a later trigger of the same name starts with none of it."""
    dispatcher = context.dispatcher()
    if dispatcher.states([name]):
        dispatcher.change(name, lambda _: TriggerState())


def _all_but_enabled(entry: Any) -> Any:
    return entry.model_dump(exclude={"enabled"})


def _singular(kind: Kind) -> str:
    return kind.removesuffix("s")
