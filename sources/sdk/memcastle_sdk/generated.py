"""Recognize the files that a tool wrote and nobody reads, which would crowd people's own words out of a search.

Each function returns the reason for a skip, or `None`. A file in doubt counts as written by a person.
"""

import re

from memcastle_sdk.blobs import without_blobs

_NAMES = {
    "lock file": r""".+\.(lock|lockfile|lock\.json|lock\.hcl)
        | (package|lazy|conda|pnpm|esy)-lock\.(json|ya?ml) | npm-shrinkwrap\.json | shrinkwrap\.yaml
        | pylock(\..+)?\.toml | go\.(work\.)?sum | package\.resolved | cartfile\.resolved | cabal\.project\.freeze""",
    "minified file": r".+\.min\.([cm]?js|css)",
    "source map": r".+\.([cm]?[jt]s|css|wasm)\.map",
    "generated file": r""".+\.tsbuildinfo | \.pnp\.(c?js|loader\.mjs|data\.json) | \.eslintcache
        | .+_pb2(_grpc)?\.pyi? | .+\.pb\.(go|cc|h|swift) | .+\.(g|freezed)\.dart""",
}
KINDS = tuple(_NAMES)
"""Every reason that the functions here return."""

_NAME_PATTERNS = {reason: re.compile(pattern, re.VERBOSE) for reason, pattern in _NAMES.items()}

# A page that a tool put together still holds what people wrote.
_PROSE = {"md", "markdown", "mdx", "rst", "txt", "adoc", "org", "tex", "html", "htm", "csv", "tsv"}

_HEADER_CHARS = 2_000
_OPENING_COMMENTS = re.compile(r"(?:\s*+(?:(?:#|//|--|;|<\?).*+|/\*(?s:.*?)\*/|<!--(?s:.*?)-->))*+")
_GENERATED_TAG = re.compile(r"(?:^\W*|\bis (?:automatically )?)(?:@generated\b|<auto-?generated)", re.MULTILINE)
_SAYS_GENERATED = re.compile(
    r"(?:^|[.!:] |- )\W*(?:(?:this )?(?:file|code) (?:is |was |has been )?)?"
    r"(?:auto-?|machine-|automatically )?(?:generated|created(?= automatically))"
    r"(?: by| from| with| using| automatically| code| file\b|[.,;:]| -|$)",
    re.MULTILINE,
)
_SAYS_NOT_TO_EDIT = re.compile(r"\b(?:do not|don't) (?:\w+ly )?(?:edit|modify)")

# The size from which a file of each extension can count as minified. A small JSON file is often one line.
_MINIFIED_FROM_CHARS = {"js": 2_000, "mjs": 2_000, "cjs": 2_000, "css": 2_000, "svg": 2_000, "json": 20_000}
_LONG_LINE_CHARS = 200
_MIN_SHARE_IN_LONG_LINES = 0.8
_MAX_SHARE_OF_PROSE_SIGNS = 0.06  # Spaces alone are about 0.15 of English.


def by_name(path: str) -> str | None:
    """Return what kind of generated file has this name, such as `lock file`. Letter case does not matter."""
    name = path.rpartition("/")[2].lower()
    for reason, pattern in _NAME_PATTERNS.items():
        if pattern.fullmatch(name):
            return reason
    return None


def by_content(path: str, text: str) -> str | None:
    """Return what kind of generated file has this text, such as `minified file`. Its line ends must be line feeds."""
    stem, _, extension = path.rpartition("/")[2].lower().rpartition(".")
    if not stem or extension in _PROSE:
        return None
    if extension == "map" and '"mappings"' in text and '"sources"' in text:
        return "source map"
    if _has_generated_header(text):
        return "generated file"
    if extension in _MINIFIED_FROM_CHARS and _is_minified(text, extension):
        return "minified file"
    return None


def _has_generated_header(text: str) -> bool:
    """Return whether the comments that open a file say that it is generated, and is not to be edited."""
    head = text[:_HEADER_CHARS].lower()
    if "generated" not in head and "created automatically" not in head:
        return False
    opening = _OPENING_COMMENTS.match(head)
    comments = opening[0] if opening else ""
    if _GENERATED_TAG.search(comments):
        return True
    return bool(_SAYS_GENERATED.search(comments) and _SAYS_NOT_TO_EDIT.search(comments))


def _is_minified(text: str, extension: str) -> bool:
    """Return whether nearly all of a file is in long lines that are not prose."""
    if extension == "svg" and ("<text" in text or "<foreignObject" in text):
        return False  # A diagram, with labels.
    text = without_blobs(text)  # One embedded font must not condemn a style sheet.
    if len(text) < _MINIFIED_FROM_CHARS[extension]:
        return False
    long_lines = "".join(line for line in text.split("\n") if len(line) >= _LONG_LINE_CHARS)
    if len(long_lines) < _MIN_SHARE_IN_LONG_LINES * len(text):
        return False
    if extension == "svg":
        return True  # Spaces part its coordinates, so they are no sign of prose.
    # Some scripts have no spaces, so their characters count too, whether or not they are escaped.
    non_ascii = len(long_lines) - len(long_lines.encode("ascii", "ignore"))
    prose_signs = long_lines.count(" ") + non_ascii + long_lines.count("\\u")
    return prose_signs < _MAX_SHARE_OF_PROSE_SIGNS * len(long_lines)
