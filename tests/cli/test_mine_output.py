"""What `mine` shows in a terminal."""

import pytest

COMMAND = "memcastle mine documents " + "/a/long/path" * 12
SLOW_AND_PICKY = f"""
def acquire(self, run):
    import time
    time.sleep(1)  # Until the progress bar is shown.
    log.warning("run `{COMMAND}`")
    yield Skip("logo.png", "binary file", "it is not text")
"""


@pytest.mark.slow
def test_a_warning_above_the_bar_stays_one_line_and_examples_stand_under_their_reason(home):
    home.add_source(SLOW_AND_PICKY)
    home.environ["NO_COLOR"] = "1"
    status, shown = home.terminal("mine", "tested", "-v")
    assert status == 0
    assert COMMAND in shown
    assert "  Skipped    1 × binary file\n               logo.png it is not text\n" in shown
