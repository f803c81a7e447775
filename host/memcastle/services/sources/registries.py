"""The registries that sources are looked for in, and the keys that are trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.json_files import read_json, write_json
from memcastle.catalog.registries import open_registry, registry_state_file, typed_location
from memcastle.config.edit import list_in
from memcastle.model.errors import NotFound, invalid
from memcastle.model.serial import Result
from memcastle.model.text import as_texts
from memcastle.services.context import Context
from memcastle_registry.keys import SigningKey, check_public_key, key_id


@dataclass(frozen=True, slots=True)
class RegistryInfo(Result):
    location: str
    keys: list[str]
    """The ids of the keys that were trusted along with it."""
    signed_by: list[str]
    serial: int | None
    """Of the newest signed index that was seen."""


class Registries:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[RegistryInfo]:
        return [self._info(location) for location in self._context.config.settings.mining.registries]

    def trusted_keys(self) -> dict[str, str]:
        """By id."""
        return {key_id(key): key for key in self._context.config.settings.mining.trusted_keys}

    @coded_package_errors()
    def add(self, location: str, keys: Sequence[str] = ()) -> RegistryInfo:
        """The registry is read first, so a wrong address changes nothing, and a signed index is pinned."""
        config = self._context.config
        location, public = typed_location(location, config), [_public_key(key) for key in as_texts(keys)]
        registry = open_registry(location, config, public)
        if public and registry.claimed and not registry.signers:
            raise invalid(
                f"that key did not sign {location}, whose index names {', '.join(registry.claimed)}",
                "Ask its owner for the public key. The private one must never be given out.",
            )
        if {key_id(SigningKey(key).public_key) for key in public} & {*registry.claimed}:
            raise invalid("that is the registry's private key", "Give the public one, from its .pub file.")
        with self._context.editing_config() as document:
            if location not in map(self._spelt, _values(document, "registries")):
                _values(document, "registries").append(location)
            for key in public:
                if key not in _values(document, "trusted_keys"):
                    _values(document, "trusted_keys").append(key)
        memory = read_json(path := registry_state_file(location, config))
        memory.pop("removed", None)
        write_json(path, memory | {"keys": sorted({*memory.get("keys", []), *map(key_id, public)})})
        return self._info(location)

    def remove(self, location: str) -> None:
        """With the keys that were trusted for it alone. Its sources stay, and get no updates."""
        config = self._context.config
        location = typed_location(location, config)
        path = registry_state_file(location, config)
        others = [each for each in self.list() if each.location != location]
        if location not in config.settings.mining.registries and "seen" not in read_json(path):
            raise NotFound(
                "source::registry_not_found", f"{location} is not a registry of yours", "See `memcastle registry list`."
            )
        unused = {*self._info(location).keys} - {key for each in others for key in (*each.keys, *each.signed_by)}
        with self._context.editing_config() as document:
            _drop(document, "registries", lambda each: self._spelt(each) == location)
            _drop(document, "trusted_keys", lambda each: key_id(each) in unused)
        write_json(path, {"removed": True})

    def distrust(self, key: str) -> None:
        """By its id, or whole."""
        known = self.trusted_keys()
        if (id := key if key in known else key_id(_public_key(key))) not in known:
            raise NotFound(
                "source::registry_not_found", f"the key {id} is not trusted", "See `memcastle registry list`."
            )
        with self._context.editing_config() as document:
            _drop(document, "trusted_keys", lambda each: key_id(each) == id)

    def _spelt(self, location: str) -> str:
        return typed_location(str(location), self._context.config)

    def _info(self, location: str) -> RegistryInfo:
        memory = read_json(registry_state_file(location, self._context.config))
        trusted = self.trusted_keys()
        seen = memory.get("seen", {})
        keys = [key for key in memory.get("keys", []) if key in trusted]
        return RegistryInfo(location, keys, seen.get("signers", []), seen.get("serial"))


def _values(document: Any, key: str) -> Any:
    return list_in(document, "mining", key)


def _drop(document: Any, key: str, doomed: Callable[[str], bool]) -> None:
    values = _values(document, key) if key in document.get("mining", {}) else []
    for at in reversed(range(len(values))):
        if doomed(str(values[at])):
            del values[at]


def _public_key(text: str) -> str:
    """A private key's file looks just like a public one's, so only `.pub` files are read."""
    try:
        return check_public_key(Path(text).expanduser().read_text("utf-8-sig") if text.endswith(".pub") else text)
    except (OSError, RuntimeError, ValueError):
        raise invalid(
            "that is not a public key", "Give the one that `memcastle source keygen` printed, or its .pub file."
        ) from None
