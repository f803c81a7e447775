"""Find the promises that only the source code shows: error codes, variables and files that never change."""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path

import memcastle

# The checkout of the memcastle that is imported, which for a recording may not be this one.
ROOT = Path(memcastle.__file__).parents[2]

_CODE = re.compile(r"(internal|[a-z]+::[a-z_]+)(?::|$)")
_VARIABLE = re.compile(r"(MEMCASTLE|XDG)_[A-Z_]*[A-Z]")
_COMMON_VARIABLES = set(
    "BROWSER DISPLAY EDITOR GH_TOKEN GITHUB_TOKEN HOME NO_COLOR TERM VISUAL WAYLAND_DISPLAY".split()
)


@cache
def _nodes():
    """Return every node of the syntax trees of the host's packages."""
    paths = [path for folder in ("conformance", "host", "registry") for path in (ROOT / folder).rglob("*.py")]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]


def _is_string(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _strings():
    return {node.value for node in _nodes() if _is_string(node)}


def error_codes():
    """Return each error code, with the public classes that it is seen to be raised as."""
    matches = [_CODE.match(text.removeprefix("memcastle::")) for text in _strings()]
    classes = {match[1]: set() for match in matches if match}
    for node in _nodes():
        if isinstance(node, ast.Call) and node.args and _is_string(node.args[0]):
            code = node.args[0].value
            called = getattr(node.func, "id", None)
            if code in classes and called in memcastle.__all__:
                classes[code].add(called)
    return {code: sorted(names) for code, names in classes.items()}


def broken_error_codes(released, today):
    """Yield a line for each code that is gone, or that `except` and HTTP would now sort otherwise."""
    for code, classes in released.items():
        if code not in today:
            yield f"the error code memcastle::{code} is gone"
        elif classes and today[code] and set(classes).isdisjoint(today[code]):
            yield f"memcastle::{code} was raised as {classes}, and now as {today[code]}"


def named_variables():
    """Return the environment variables that the host or a bundled source's manifest spells out."""
    names = {text for text in _strings() if _VARIABLE.fullmatch(text) or text in _COMMON_VARIABLES}
    for manifest in ROOT.glob("sources/*/memcastle-source.toml"):
        names.update(re.findall(r'(?:\$\{|")([A-Z]+_[A-Z_]+)(?::-|")', manifest.read_text()))
    return names


def frozen_files():
    """Return the hash of each contract and migration file, by the last three parts of its path."""
    paths = [*ROOT.glob("wit/*/*.wit"), *ROOT.glob("host/**/migrations/*.sql")]
    return {"/".join(path.parts[-3:]): hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in paths}
