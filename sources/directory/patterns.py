"""Which files are mined."""

import re
from collections.abc import Callable

# Weaker than the user's ignore files, so `!build/` in `.memcastleignore` brings one back.
NOT_WORTH_MINING = [
    *(".*/", "!.github/", ".git", ".gitignore", ".memcastleignore", ".DS_Store"),
    *("node_modules/", "venv/", "__pycache__/", "target/", "dist/", "build/"),
]

_SECRETS = re.compile(
    r"""\.env(?!\.(example|sample|template)$)([._-].*)? | .*\.env | \.envrc
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup)
    | id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)?
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials
    | \.?credentials(\.json)? | auth\.json""",
    re.VERBOSE | re.IGNORECASE,
)
_GLOB_PART = re.compile(r"\*\*/|\*+|\?|\[!?[\w-]+\]|\{[^{}]*\}|.", re.DOTALL)
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def holds_secrets(path: str) -> bool:
    return _SECRETS.fullmatch(path.rpartition("/")[2]) is not None


def matcher(patterns: str) -> Callable[[str], object] | None:
    """Match as `.gitignore` does, but in any letter case: a pattern without a slash matches at any
    depth, and one that matches a folder matches all that is in it."""
    globs = [glob for each in _COMMA_OUTSIDE_BRACES.split(patterns) if (glob := each.strip().rstrip("/"))]
    if not globs:
        return None
    either = "|".join(
        ("" if "/" in glob else "(?:.*/)?") + _translate(glob.removeprefix("./").lstrip("/")) for glob in globs
    )
    return re.compile(f"(?:{either})(?:/.*)?", re.IGNORECASE | re.DOTALL).fullmatch


def _translate(glob: str) -> str:
    return "".join(map(_translate_part, _GLOB_PART.findall(glob)))


def _translate_part(part: str) -> str:
    if part[0] == "*":
        return {"*": "[^/]*", "**/": "(?:.*/)?"}.get(part, ".*")
    if len(part) == 1:
        return "[^/]" if part == "?" else re.escape(part)
    if part[0] == "{":
        return f"(?:{'|'.join(map(_translate, part[1:-1].split(',')))})"
    try:
        return re.compile(part.replace("[!", "[^")).pattern
    except re.error:
        return re.escape(part)
