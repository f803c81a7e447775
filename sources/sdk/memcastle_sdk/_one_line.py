"""Shorten a command or an error to one line, in which the host can still find every secret that is left.

The host redacts afterwards, and knows many a password only by what stands around it. So nothing may be kept without
the words that give it away, and no line break may simply vanish.
"""

import re

from memcastle_sdk.conversations import head_of, without_base64

_LINE_BREAK = " \\n "  # The host undoes escapes before it looks for secrets, and so sees the lines as they were.
_CUT = " …"
_LOOK_AHEAD_CHARS = 2_000
_CONTINUATION = re.compile(r"\\\r?\n|(?<=\|)[ \t]*\r?\n")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<[-~]?[ \t]*\\?(["']?)([A-Za-z_][\w.-]*)\1""")
_TAKES_MESSAGE = re.compile(r"\b(?:git (?:commit|tag)|gh (?:pr|issue|release))\b")
# Lines that the host knows for secrets only in their whole block: those of a private key or a Kubernetes secret.
_BLOCK = re.compile(r"^(?:\d+\W ?)?(?=.*[A-Z])[A-Za-z0-9+/]{64,76}$|^data:$", re.MULTILINE)
# A value that only a later word shows to be a secret: what is echoed into a program, or stored as a `SecureString`.
_SHOWN_LATER = re.compile(
    r"""\b(?:echo|printf)(?=[ ]((?:"[^"]*+"|'[^']*+'|[^\n;&|"'])*+\|(?!\|)[^\n;&]*))"""
    r"|--value(?=([^\n]*SecureString))"
)


def one_line(text: str, max_chars: int, max_lines: int | None = None) -> str:
    """Return the start of a text as one line, without blank lines or base64. An ellipsis marks a cut."""
    if len(text) <= max_chars and text.isprintable():
        return without_base64(text.strip())
    window = max_chars + _LOOK_AHEAD_CHARS
    start = without_base64(head_of(text, window))
    # The patterns are slow to search for, so each is first ruled out by a plainer test.
    if "\\" in start or "|" in start:
        start = _CONTINUATION.sub(" ", start)
    lines = [" ".join(words) for words in map(str.split, start.splitlines()) if words]
    whole = "\n".join(lines)
    kept = _whole_words("\n".join(lines[:max_lines]), max_chars)
    block = _BLOCK.search(whole) if any(map(_BLOCK.match, lines)) else None
    if block:
        kept = kept[: block.start()].rstrip()
    if kept != whole:
        for found in _SHOWN_LATER.finditer(whole):
            if found.end() < len(kept) < max(found.end(1), found.end(2)):
                kept = kept[: found.end()]
    is_cut = kept != whole or len(text) > window
    line = kept.replace("\n", _LINE_BREAK)
    return (line + _CUT).lstrip() if is_cut else line


def _whole_words(text: str, max_chars: int) -> str:
    """Return the start of a text, cut between two words unless it starts with one that is too long."""
    if len(text) <= max_chars:
        return text
    last_space = max(text.rfind(" ", 0, max_chars + 1), text.rfind("\n", 0, max_chars + 1))
    return text[:last_space] if last_space > 0 else head_of(text, max_chars)


def command_line(command: str, max_chars: int) -> str:
    """Return a shell command as one line."""
    if "\n" in command and "<<" in command:
        command = _without_here_documents(command)
    return one_line(command, max_chars)


def _without_here_documents(command: str) -> str:
    """Return a command with an ellipsis for the body of each here-document, unless that is a commit's or PR's message.

    A body is a file's content or a program's input, where a password may stand alone on its line.
    """
    kept = []
    delimiters: list[str] = []
    for line in command.split("\n"):
        if not delimiters:
            if not _TAKES_MESSAGE.search(line):
                delimiters = [found[2] for found in _HERE_DOCUMENT.finditer(line)]
            kept.append(line + _CUT if delimiters else line)
        elif line.strip() == delimiters[0]:
            del delimiters[0]
    return "\n".join(kept)
