"""The keys, as the help screen lists them."""

from rich.console import Group, RenderableType
from rich.text import Text

from memcastle.tui.text import ACCENT, columns

_KEYS = {
    "Everywhere": {
        "1-5, Tab": "Change the view. In a box, digits and letters are text",
        "/": "Search",
        "↑ ↓, k j": "Move in a list, or scroll",
        "Enter, →": "Read or inspect what is chosen",
        "Esc, ←": "Go back, or leave a box",
        "r": "Read everything again",
        "?, F1": "This help",
        "q, Ctrl-C": "Quit. Jobs that run here are paused, or left to the daemon",
    },
    "Search and timeline": {
        "p, w": "Only one project, or one wing",
        "g, o": "Search: the next ranking; best or newest first",
        "d": "Timeline: start before a day",
    },
    "In a thread": {
        "Space, b": "A page down or up",
        "g, G": "Its start, its end",
        "n, N": "The next or the previous match nearby",
        "J, K": "The next or the previous hit or thread",
        "z": "Unfold or fold the work of tools",
        "v": "Show Markdown as it is stored, or rendered",
    },
    "Jobs": {
        "n": "Start a new run",
        "p, u": "Pause, resume",
        "c, f": "Cancel. It ends a source that hangs, too",
        "t": "Retry a job that has failed",
    },
    "Readiness": {"s": "Sign the source in", "n": "Start a run of the source", "m": "Run the miner"},
    "Maintenance": {"a, d": "Audit; a dry run of a repair", "e, x": "Embed; extract"},
}
_KEY_COLUMNS = 9


def help_text() -> RenderableType:
    """Return every key, under the place where it acts."""
    parts: list[RenderableType] = []
    for place, keys in _KEYS.items():
        rows = [(Text(key.ljust(_KEY_COLUMNS), ACCENT), Text(meaning)) for key, meaning in keys.items()]
        parts += [Text(place, "bold"), columns(rows), Text()]
    return Group(*parts[:-1])
