"""Find what the host refused a source, and name the permission that would allow it."""

from collections.abc import Iterable

from memcastle.sandbox.grants import PURE_REFUSAL, HostCall
from memcastle_registry.manifest import Manifest


def denied_calls(calls: Iterable[HostCall]) -> list[HostCall]:
    """Return the calls that lacked a permission. Those of `normalize` and `chunk` are left out, as none would help."""
    return [call for call in calls if call.refusal == "denied" and call.detail != PURE_REFUSAL]


def permission_fix(manifest: Manifest, call: HostCall) -> str:
    """Say which permission a denied call needs."""
    permissions = manifest.permissions
    match call.capability:
        case "files" if not permissions.filesystem.read:
            return 'Add [permissions.filesystem] to the manifest, with `read = ["locator"]` or the paths that it reads.'
        case "files":
            return (
                "Give an absolute path that `read` under [permissions.filesystem] covers. "
                "No permission covers credentials, or memcastle's own files."
            )
        case "http" if permissions.http is None:
            return "Add [permissions.http] to the manifest, with the server's `base_url`."
        case "http":
            return "Allow it with `hosts` or `methods` under [permissions.http] in the manifest, or do without it."
        case "process":
            return f'Add "{call.target}" to `process` under [permissions] in the manifest, or do without it.'
        case _:
            return "Make that call in `acquire`."
