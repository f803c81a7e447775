"""A thread in a terminal: its layout, and the pager."""

import re
import sys

from hypothesis import given
from hypothesis import strategies as st

from memcastle.cli.text import width_of
from memcastle.cli.wrapping import clip, wrap
from support.transcripts import Claude, mine

STYLE = re.compile(r"\x1b\[[\d;]*m")
PAGE = """\
  why does the valve leak?
  rocket · claude · 2026-03-01 09:00 · 3 exchanges
  ~/claude/a.jsonl

  user  2026-03-01 09:00 · ID
    why does the valve leak?

  assistant  09:00
      • Read: src/valve.py
      • Bash: make test test test test test test test test…
      • failed: no such seal

    The seal is [bold]worn[/bold].

▶ user  09:00 · ID
┃   mend it
┃
┃ assistant  09:00
┃   - A new seal of copper is in place, and the old one is
┃     in the bin.

  user  09:00 · ID
    thanks

To resume it: claude --resume s1
"""


def test_speech_stands_out_and_stored_text_cannot_steer_the_terminal(home):
    transcript = Claude().user("why does the valve leak?").call("Read", file_path="/work/rocket/src/valve.py")
    transcript.call("Bash", "no such seal", is_error=True, command="make" + " test" * 20 + " last")
    transcript.assistant("The seal is \x1b]0;title\x07\x9b\u202e[bold]worn[/bold].")
    transcript.user("mend it").assistant("- A new seal of copper is in place, and the old one is in the bin.")
    mine(home, "claude", {"a.jsonl": transcript.user("thanks")})
    threads = home.castle.threads
    hit = home.castle.search("copper")[0].drawer.short_id
    home.environ |= {"COLUMNS": "60", "LINES": "40", "PAGER": "false"}  # It fits on the screen, so no pager starts.
    ids = {turn.short_id for turn in threads.read("s1").turns}

    status, shown = home.terminal("show", hit, "--around", 1)
    assert (status, re.sub("|".join(ids), "ID", STYLE.sub("", shown))) == (0, PAGE)
    assert "\x1b[2m  • Read: src/valve.py\x1b[0m" in shown and "\n    The seal is [bold]" in shown
    _, shown = home.terminal("show", "s1", "--around", 1, "--expand")
    assert "last" in shown and "⋮ 1 later exchange" in shown and "▶" not in shown


def test_a_long_thread_goes_through_the_pager_which_may_leave_early(home):
    home.mine(home.write({"long.txt": "".join(f"line {number}\n" for number in range(1, 20_001))}))
    pager = home.write({"pager.py": "import os; print('PAGED', input(), os.environ['LESS'])"}, "bin") / "pager.py"
    home.environ |= {"LINES": "24", "NO_COLOR": "1", "PAGER": f"{sys.executable} '{pager}'", "LESS": "-i"}
    assert home.terminal("show", "long.txt:15000") == (0, "PAGED   long.txt -R -j4 +/^▶$ -i\n")

    status, shown = home.terminal("show", "long.txt:15000", "--around", 0, "--no-pager")
    assert status == 0 and "▶ 15000  line 15000\n" in shown and "PAGED" not in shown
    home.environ["PAGER"] = "no-such-pager"
    status, shown = home.terminal("show", "long.txt", "--around", 0)
    assert status == 0 and "cannot be started" in shown and "    100  line 100\n" in shown


@given(st.text("ab -1.\t日本é\u0301", max_size=120), st.integers(8, 40))
def test_wrapping_loses_no_letter_and_keeps_to_the_width(line, width):
    rows = list(wrap(line, width))
    assert "".join("".join(rows).split()) == "".join(line.split())
    assert max(map(width_of, [*rows, clip(line, width)])) <= width
