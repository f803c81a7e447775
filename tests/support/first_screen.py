"""Play the README's first commands on a made-up history. `make picture` draws `docs/search.svg` from their output."""

import html
import re
import shlex
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.github import GitHub
from support.home import Home
from support.transcripts import Claude
from support.web import Ui, signed_in_client

ROOT = Path(__file__).parents[2]
EXAMPLE_ID = "7f3a2c1"
ANSWER = "the wall clock jumps"

_COLUMNS = 100
_LINE_HEIGHT = 19
_STYLES = {
    "1": 'fill="#fff" font-weight="bold"',
    "2": 'fill="#8b949e"',
    "32": 'fill="#7ee787"',
    "33": 'fill="#f2cc60"',
    "36": 'fill="#79c0ff"',
    "1;33": 'fill="#f2cc60" font-weight="bold"',
    "1;32": 'fill="#7ee787" font-weight="bold"',
    "1;36": 'fill="#79c0ff" font-weight="bold"',
}
_STYLED = re.compile(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m")


def write_history(home):
    """Give a home a project, and two sessions of Claude Code about it."""
    project = home.write({"README.md": "The valve sticks."})
    timer = Claude("5d0c7a52-3f1e-4b8a-9c64-2e7b1d90a4f3", cwd=str(project))
    timer.user("The countdown sometimes skips a second. Can you look?")
    timer.call("Read", file_path=f"{project}/src/countdown.py")
    timer.assistant(f"I would drop the timer: {ANSWER} whenever GPS sets it, and a tick is lost.")
    timer.user("ok, implement")
    timer.call("Edit", file_path=f"{project}/src/countdown.py")
    timer.call("Bash", command="pytest tests/test_countdown.py")
    timer.assistant("It is now a loop over a monotonic deadline, and the tests pass.")
    launch = Claude("b81e44c0-96d2-4a57-8f03-6c5a0e2d7b19", cwd=str(project))
    launch.user("Write the checklist for Saturday's launch")
    launch.assistant("Charge the altimeter, pack the parachute, and start the timer at ten minutes.")
    sessions = {"5d0c7a52.jsonl": str(timer), "b81e44c0.jsonl": str(launch).replace("03-01T", "03-05T")}
    home.write(sessions, ".claude/projects/rocket")


def commands():
    """Return the words of each line in the README's blocks of shell."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def play(home):
    """Run the README's `memcastle` commands in a pipe, and return the last answer of each. GitHub is a stand-in."""
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    write_history(home)
    answers = {}
    with closing(GitHub()) as github:
        github.clock = datetime.now(UTC) - timedelta(hours=1)  # The README mines only recent threads.
        github.repository("owner/repo").issue("Storage", "The pump needs a database.")
        home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = github.url
        for program, *words in commands():
            if words == ["ui"]:
                answers["ui"] = _home_page(home)
            elif program == "memcastle":
                if EXAMPLE_ID in words:
                    words[words.index(EXAMPLE_ID)] = answers["search"][0]["short_id"]
                answers[words[0]] = home.json(*(word.replace("~", str(home.path)) for word in words))
    return answers


def _home_page(home):
    server = Ui(home)
    try:
        return signed_in_client(server.link).get("").text
    finally:
        server.stop()


def picture(home):
    """Return an SVG of a terminal in which the README's question is asked, and its conversation is read."""
    question = next(words for words in commands() if words[:2] == ["memcastle", "search"])
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.environ |= {"COLUMNS": str(_COLUMNS), "TZ": "UTC"}
    write_history(home)
    home.json("source", "enable", "claude")
    home.json("mine", "claude")
    short_id = home.json(*question[1:])[0]["short_id"]
    lines = [f'\x1b[32m$\x1b[0m memcastle search "{question[2]}"', *home.terminal(*question[1:])[1].splitlines()]
    shown = home.terminal("show", short_id, "--no-pager")[1].replace(str(home.path), "~")
    lines += ["", f"\x1b[32m$\x1b[0m memcastle show {short_id}", *shown.splitlines()]

    size = f'width="820" height="{_LINE_HEIGHT * len(lines) + 28}"'
    font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13" fill="#d0d7de"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', f'<rect {size} rx="8" fill="#161b22"/>']
    for number, line in enumerate(lines):
        text = _STYLED.sub(lambda part: f"<tspan {_STYLES[part[1]]}>{part[2]}</tspan>", html.escape(line))
        place = f'x="16" y="{28 + number * _LINE_HEIGHT}"'
        parts.append(f'<text {place} xml:space="preserve" style="white-space:pre">{text}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, closing(Home(Path(scratch, "home"), Path(scratch, "cache"))) as home:
        (ROOT / "docs/search.svg").write_text(picture(home), encoding="utf-8")
