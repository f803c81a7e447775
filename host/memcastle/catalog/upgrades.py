"""Keep an upgrade from widening what an enabled bundled source may do.

Enabling a source is the consent to its permissions. One whose manifest has changed since 0.1 keeps the permissions that
it had then, and so runs as it did, until the user enables it again.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memcastle.catalog.json_files import JsonObject
from memcastle_registry.consent import consent_digest
from memcastle_registry.manifest import Manifest
from memcastle_registry.permissions import Permissions
from memcastle_registry.tables import Reader


class _Terms(NamedTuple):
    """The parts of a manifest that say what a source may touch: `[permissions]`, and the places in `[locator]`."""

    permissions: dict[str, Any]
    locator: dict[str, Any]


# `github` has gained a remote too. It is not here, since the user is asked about that when it is first needed.
_TERMS_IN_0_1 = {
    "opencode": _Terms(
        permissions={"filesystem": {"read": ["locator"]}, "process": ["opencode"], "env": ["XDG_DATA_HOME"]},
        locator={"default": [], "signs": ["${XDG_DATA_HOME:-~/.local/share}/opencode"], "files_only": True},
    ),
    "pi": _Terms(
        permissions={"filesystem": {"read": ["locator"]}},
        locator={"default": ["${PI_CODING_AGENT_DIR:-~/.pi/agent}/sessions"]},
    ),
}


def agree(manifest: Manifest, record: JsonObject) -> None:
    """Note in a bundled source's record which permissions the user has enabled it with."""
    record["consent"] = consent_digest(manifest)


def as_agreed(manifest: Manifest, record: JsonObject) -> Manifest:
    """Return a bundled source's manifest with the permissions that the user has agreed to."""
    terms = _TERMS_IN_0_1.get(manifest.source.name)
    was_enabled_by_0_1 = record.get("state") == "enabled" and "consent" not in record
    if terms is None or not was_enabled_by_0_1:
        return manifest
    permissions = Reader().read(Permissions, terms.permissions)
    locator = manifest.locator.replace(**terms.locator)
    return manifest.replace(permissions=permissions, locator=locator)


def reasons_to_enable_again(shipped: Manifest, agreed: Manifest, environ: Mapping[str, str]) -> list[str]:
    """Return a warning for each thing that the user misses because a source still has its old permissions."""
    name = shipped.source.name
    command = f"run `memcastle source enable {name}`"
    reasons = []
    for variable in sorted(_variables(shipped) - _variables(agreed)):
        if environ.get(variable):
            cause = f"{variable} is ignored, since {name} was enabled before it could use it"
            reasons.append(f"{cause}; {command} to allow that")
    if agreed.permissions.process and not shipped.permissions.process:
        reasons.append(f"{name} can now do without running a program, which is safer; {command} to switch")
    return reasons


def _variables(manifest: Manifest) -> set[str]:
    return {*manifest.permissions.env, *manifest.place_variables}
