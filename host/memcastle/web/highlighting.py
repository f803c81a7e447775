"""Colour source code, with Pygments."""

from functools import lru_cache
from pathlib import PurePosixPath

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from memcastle.model import limits
from memcastle.model.line_numbers import lines_of
from memcastle.model.text import printable

# Each lexer, with the other names and the file endings that stand for it. Only the much-used ones are here,
# since a lexer's patterns run on a stranger's text.
_OTHER_NAMES = {
    "bash": "sh shell zsh",
    "c": "h",
    "console": "shell-session",
    "cpp": "c++ cc cxx hpp",
    "csharp": "cs c#",
    "css": "",
    "diff": "patch",
    "docker": "dockerfile",
    "elixir": "ex exs",
    "go": "golang",
    "html": "htm",
    "ini": "cfg",
    "java": "",
    "javascript": "js mjs cjs jsx",
    "json": "jsonc jsonl",
    "kotlin": "kt kts",
    "lua": "",
    "make": "makefile mk",
    "php": "",
    "python": "py pyi python3",
    "ruby": "rb",
    "rust": "rs",
    "scala": "",
    "sql": "",
    "swift": "",
    "terraform": "tf hcl",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "svg",
    "yaml": "yml",
    "zig": "",
}
_LEXER_NAMES = {name: lexer for lexer, others in _OTHER_NAMES.items() for name in (lexer, *others.split())}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def language_of_file(path: str) -> str:
    """Return a file's ending in lower case or, if it has none, its name."""
    file = PurePosixPath(path.lower())
    return file.suffix.removeprefix(".") or file.name


def highlight_lines(code: str, language: str) -> list[Markup]:
    """Return each line of code as HTML. It stays plain if the language is unknown, or it is too large to colour."""
    code = printable(code)
    lines = lines_of(code)
    lexer_name = _LEXER_NAMES.get(language.lower())
    is_too_large = len(code) > limits.WEB_RENDERED_CHARS or max(map(len, lines)) > limits.WEB_COLOURED_LINE_CHARS
    if lexer_name is None or is_too_large:
        return [Markup.escape(line) for line in lines]
    # Pygments escapes the text, and closes its tags at the end of each line.
    return [Markup(line) for line in lines_of(highlight(code, _lexer(lexer_name), _FORMATTER))]


@lru_cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, stripnl=False)
