"""Compare two descriptions of the Python API. griffe judges the signatures."""

from pathlib import Path

import griffe

_BACKEND_PROTOCOL = "memcastle.palace.backend."
# memcastle calls the methods of these classes, and users write them.
_WRITTEN_BY_USERS = (_BACKEND_PROTOCOL, "memcastle.Observer.", "memcastle_sdk.Source.")


def broken(released, today):
    """Yield a line for each change that would break a program written against the release."""
    for path, before in released.items():
        if path in today:
            yield from _changes(path, before, today[path])
        else:
            yield f"{path} is gone"


def broken_for_implementers(released, today):
    """Yield a line for each addition that a backend, a source or an observer of the release would lack."""
    for path, now in today.items():
        before = released.get(path)
        if before is None:
            owner = path.rpartition(".")[0]
            if owner.startswith(_BACKEND_PROTOCOL) and owner in released:
                yield f"{path} is new, but version 1 of the backend protocol is frozen: add an optional part"
            continue
        if path.startswith(_WRITTEN_BY_USERS) and now.get("signature") != before.get("signature"):
            yield f"{path} was implemented as {before.get('signature')}, and is now {now.get('signature')}"
        for name in now.get("abstract", []):
            if name not in before.get("abstract", []):
                yield f"{path}.{name} has become abstract"


def _changes(path, before, now):
    if now["kind"] != before["kind"]:
        yield f"{path} has changed from {before['kind']} to {now['kind']}"
        return
    for base in before.get("bases", []):
        if base not in now["bases"]:
            yield f"{path} is no longer a subclass of {base}"

    old_signature = before.get("signature", "()")
    new_signature = now.get("signature", "()")
    if old_signature != new_signature:
        for breakage in griffe.find_breaking_changes(_module_with(old_signature), _module_with(new_signature)):
            parameter = breakage.old_value or breakage.new_value
            yield f"{path}({parameter.name}): {breakage.kind.value}: {old_signature} is now {new_signature}"


def _module_with(signature):
    """Build a griffe module whose only function has this signature."""
    return griffe.visit("api", Path("api.py"), f"def function{signature}: ...")
