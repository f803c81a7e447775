"""Keep an upgrade from widening what an enabled bundled source may do.

Enabling a source is the consent to its permissions. A variable that its manifest has gained since 0.1 may lead it to
other files, so it is withheld until the user enables the source again. Until then the source runs as it did.
"""

from memcastle.catalog.json_files import JsonObject
from memcastle_registry.manifest import Manifest

_ADDED_VARIABLES = {"opencode": ["OPENCODE_DB"], "pi": ["PI_CODING_AGENT_SESSION_DIR"]}


def agree(name: str, record: JsonObject) -> None:
    """Note in a bundled source's record that the user has enabled it with all its variables."""
    if name in _ADDED_VARIABLES:
        record["variables"] = _ADDED_VARIABLES[name]


def withheld(name: str, record: JsonObject) -> list[str]:
    """Return the variables that a bundled source has gained since it was enabled."""
    if record.get("state") != "enabled":
        return []
    return [variable for variable in _ADDED_VARIABLES.get(name, []) if variable not in record.get("variables", [])]


def as_agreed(manifest: Manifest, record: JsonObject) -> Manifest:
    """Return a bundled source's manifest without the variables that are withheld, and the places that they name."""
    variables = withheld(manifest.source.name, record)
    if not variables:
        return manifest
    env = [name for name in manifest.permissions.env if name not in variables]
    places = [place for place in manifest.locator.default if not any(name in place for name in variables)]
    permissions = manifest.permissions.model_copy(update={"env": env})
    locator = manifest.locator.model_copy(update={"default": places})
    return manifest.model_copy(update={"permissions": permissions, "locator": locator})
