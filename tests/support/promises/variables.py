"""Describe the environment variables that memcastle reads."""

import tempfile

from memcastle import Castle, MemcastleError
from support.promises import inputs, source_tree


def describe():
    """Return each variable with the evidence for it: it `changes a setting`, or only `is named` in the code."""
    named = source_tree.named_variables()
    candidates = {"MEMCASTLE_ENDPOINTS_GITHUB", *named}
    for path in inputs.of_settings():
        file, *keys = path.split(" > ")
        if file == "config" and len(keys) == 2 and keys[1].isidentifier():
            candidates.add("_".join(["MEMCASTLE", *keys]).upper())

    variables = dict.fromkeys(named, "is named")
    for name in candidates:
        if name.startswith("MEMCASTLE_") and _changes_a_setting(name):
            variables[name] = "changes a setting"
    return variables


def _changes_a_setting(name):
    """Say whether an odd value in the variable is either taken up or refused."""
    with tempfile.TemporaryDirectory() as home, Castle(environ={"HOME": home}) as plain:
        try:
            with Castle(environ={"HOME": home, name: "?"}) as changed:
                return changed.config.settings != plain.config.settings
        except MemcastleError:
            return True


def broken(released, today):
    """Yield a line for each variable that is no longer read."""
    for name, evidence in released.items():
        if today.get(name) not in (evidence, "changes a setting"):
            yield f"the variable {name} is no longer read"
