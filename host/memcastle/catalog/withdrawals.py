"""Remember which versions a registry has withdrawn, so that a source's user is told without asking the registry."""

from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.json_files import read_json
from memcastle.catalog.registry_state import registry_state_file
from memcastle.config.config import Config


def is_withdrawn(entry: CatalogEntry, config: Config) -> bool:
    """Return whether the source's registry had yanked the installed version when it was last read."""
    location = entry.provenance.registry
    if location is None:
        return False
    yanked = read_json(registry_state_file(location, config)).get("yanked", [])
    return f"{entry.name}@{entry.manifest.source.version}" in yanked


def withdrawal_message(name: str, version: str) -> str:
    """Return the sentence that tells of a withdrawn version."""
    return f"{name} {version}, which you have, was withdrawn by its publisher"


def withdrawal_help(name: str) -> str:
    """Return the way out for a source whose version was withdrawn."""
    return f"`memcastle source install {name}` gets the highest version that is not; or remove it."
