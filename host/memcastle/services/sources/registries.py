"""The registries that sources are looked for in, and the keys that are trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.json_files import read_json, write_json
from memcastle.catalog.registries import Registry, open_catalogue, open_registry, parse_location
from memcastle.catalog.registry_state import registry_state_file
from memcastle.config.edit import list_in
from memcastle.model.errors import NotFound, invalid
from memcastle.model.serial import Result
from memcastle.model.text import as_texts
from memcastle.services.context import Context
from memcastle_registry.errors import PackageError
from memcastle_registry.keys import SigningKey, check_public_key, key_id
from memcastle_registry.locations import catalogue_location


@dataclass(frozen=True, slots=True)
class RegistryInfo(Result):
    """A registry that is set up, and what is known of its signatures."""

    location: str
    keys: list[str]
    """The ids of the keys that were trusted along with it."""
    signed_by: list[str]
    """The ids of the trusted keys that signed its index, or its catalogue of plugins."""
    serial: int | None
    """The serial number of the newest signed index that was seen."""


class Registries:
    """The registries that sources are looked for in, and the trusted keys. A `location` is a URL or a path."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[RegistryInfo]:
        """Return the registries, in the order in which they are searched."""
        return [self._info(location) for location in self._context.config.settings.mining.registries]

    def trusted_keys(self) -> dict[str, str]:
        """Return the public keys that are trusted, by their ids."""
        return {key_id(key): key for key in self._context.config.settings.mining.trusted_keys}

    @coded_package_errors()
    def add(self, location: str, keys: Sequence[str] = ()) -> RegistryInfo:
        """Add a registry, and trust `keys`. Each is a public key, or the path of its `.pub` file.

        The registry is read first, so a wrong address changes nothing, and a signed index is pinned.
        """
        config = self._context.config
        location = parse_location(location, config)
        public_keys = [_read_public_key(key) for key in as_texts(keys)]
        files = self._open_files(location, public_keys)
        claimed = sorted({key for file in files for key in file.claimed})
        if public_keys and claimed and not any(file.signers for file in files):
            signed = " or ".join(file.location for file in files if file.claimed)
            raise invalid(
                f"that key did not sign {signed}, whose signatures name {', '.join(claimed)}",
                "Ask its owner for the public key. The private one must never be given out.",
            )
        # A private key looks like a public one. Read as a private key, it gives the id of a signer.
        ids_if_private = {key_id(SigningKey(key).public_key) for key in public_keys}
        if ids_if_private & set(claimed):
            raise invalid("that is the registry's private key", "Give the public one, from its .pub file.")

        with self._context.editing_config() as document:
            if location not in map(self._normalized, _mining_list(document, "registries")):
                _mining_list(document, "registries").append(location)
            for key in public_keys:
                if key not in _mining_list(document, "trusted_keys"):
                    _mining_list(document, "trusted_keys").append(key)

        for file in files:
            path = registry_state_file(file.location, config)
            state = read_json(path)
            state.pop("removed", None)
            if file.exists:
                state["keys"] = sorted({*state.get("keys", []), *map(key_id, public_keys)})
            write_json(path, state)
        return self._info(location)

    def remove(self, location: str) -> None:
        """Remove a registry, with the keys that were trusted for it alone. Its sources stay, and get no updates."""
        config = self._context.config
        location = parse_location(location, config)
        paths = self._state_files(location)
        others = [registry for registry in self.list() if registry.location != location]
        was_seen = any("seen" in read_json(path) for path in paths)
        if location not in config.settings.mining.registries and not was_seen:
            raise NotFound(
                "source::registry_not_found", f"{location} is not a registry of yours", "See `memcastle registry list`."
            )
        unused_keys = set(self._info(location).keys)
        for other in others:
            unused_keys.difference_update(other.keys, other.signed_by)
        with self._context.editing_config() as document:
            _remove_from(document, "registries", lambda listed: self._normalized(listed) == location)
            _remove_from(document, "trusted_keys", lambda key: key_id(key) in unused_keys)
        # Two indexes in one folder have the same catalogue.
        still_needed = {path for other in others for path in self._state_files(other.location)}
        for path in paths:
            if path not in still_needed:
                write_json(path, {"removed": True})

    def distrust(self, key: str) -> None:
        """Stop trusting a key, which is given by its id, whole, or as the path of its `.pub` file."""
        known = self.trusted_keys()
        id = key if key in known else key_id(_read_public_key(key))
        if id not in known:
            raise NotFound(
                "source::registry_not_found", f"the key {id} is not trusted", "See `memcastle registry list`."
            )
        with self._context.editing_config() as document:
            _remove_from(document, "trusted_keys", lambda trusted: key_id(trusted) == id)

    def _open_files(self, location: str, public_keys: Sequence[str]) -> Sequence[Registry[Any]]:
        """Return a registry's index and its catalogue. Beside an index, what is no catalogue is passed over."""
        config = self._context.config
        index = open_registry(location, config, public_keys)
        try:
            return [index, open_catalogue(location, config, public_keys)]
        except PackageError as error:
            # Some servers answer for a missing file with a page of their own, or with an error.
            if index.exists and error.code in ("source::index_invalid", "source::registry_unavailable"):
                return [index]
            raise

    def _normalized(self, location: str) -> str:
        return parse_location(str(location), self._context.config)

    def _state_files(self, location: str) -> Sequence[Path]:
        """Return the files that hold what was seen of a registry's index, and of its catalogue of plugins."""
        return [registry_state_file(file, self._context.config) for file in (location, catalogue_location(location))]

    def _info(self, location: str) -> RegistryInfo:
        states = [read_json(path) for path in self._state_files(location)]
        seen = [state["seen"] for state in states if "seen" in state]
        keys = {key for state in states for key in state.get("keys", [])} & self.trusted_keys().keys()
        signers = dict.fromkeys(key for file in seen for key in file["signers"])
        serial = max((file["serial"] for file in seen), default=None)
        return RegistryInfo(location, sorted(keys), signed_by=[*signers], serial=serial)


def _mining_list(document: Any, key: str) -> Any:
    """Return a list of the config's `[mining]` table, for editing. It is created if need be."""
    return list_in(document, "mining", key)


def _remove_from(document: Any, key: str, should_remove: Callable[[str], bool]) -> None:
    """Remove the matching values from a list of the `[mining]` table, in place, if there is such a list."""
    values = _mining_list(document, key) if key in document.get("mining", {}) else []
    for index in reversed(range(len(values))):
        if should_remove(str(values[index])):
            del values[index]


def _read_public_key(text: str) -> str:
    """Return the public key that is given as text or as a file, or raise.

    A private key's file looks just like a public one's, so only `.pub` files are read.
    """
    try:
        if text.endswith(".pub"):
            text = Path(text).expanduser().read_text("utf-8-sig")
        return check_public_key(text)
    except (OSError, RuntimeError, ValueError):
        raise invalid(
            "that is not a public key", "Give the one that `memcastle source keygen` printed, or its .pub file."
        ) from None
