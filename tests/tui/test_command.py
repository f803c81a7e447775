"""`memcastle tui` as a process, in a real terminal and outside one."""

import os
import pty
import re
import select
import signal
import termios

import pytest

from support.daemon import eventually

ENTERS_SCREEN, LEAVES_SCREEN, SHOWS_CURSOR, STOPS_MOUSE = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?1000l"
COLOUR = re.compile(rb"\x1b\[(?:[\d;]*;)?(?:[349][0-8]|10[0-7])[;m]")


class Terminal:
    def __init__(self, home):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (24, 80))
        self.settings = termios.tcgetattr(self.theirs)
        self.shown = b""
        home.environ["TERM"] = "xterm-256color"
        self.process = home.start("tui", stdin=self.theirs, stdout=self.theirs, stderr=self.theirs)

    def read(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.shown += os.read(self.ours, 65536)
        return self.shown

    def sees(self, text):
        eventually(lambda: text in self.read())

    def type(self, keys):
        os.write(self.ours, keys)

    def assert_restored(self):
        eventually(lambda: self.read() and self.process.poll() is not None)
        _, _, last_screen = self.read().rpartition(ENTERS_SCREEN)
        assert all(code in last_screen for code in (LEAVES_SCREEN, SHOWS_CURSOR, STOPS_MOUSE))
        assert termios.tcgetattr(self.theirs) == self.settings
        assert b"Traceback" not in self.shown
        assert self.process.returncode == 0


@pytest.fixture
def terminal(home):
    started = []

    def start():
        started.append(Terminal(home))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        os.close(each.ours)
        os.close(each.theirs)


def test_a_pipe_is_refused(home):
    error = home.error("tui")
    assert error["code"] == "cli::no_terminal"
    assert "pipe" in error["error"]


@pytest.mark.slow
def test_json_is_refused_in_a_terminal_too(home):
    status, shown = home.terminal("tui", "--json")
    assert status == 1
    assert "memcastle::cli::no_terminal" in shown
    assert "--json was given" in shown


@pytest.mark.slow
@pytest.mark.parametrize("ending", [b"\tq", b"\x03", signal.SIGTERM, signal.SIGHUP])
def test_the_terminal_is_restored(terminal, ending):
    screen = terminal()
    screen.sees(b"The palace is empty.")
    assert COLOUR.search(screen.shown)
    if isinstance(ending, bytes):
        screen.type(ending)
    else:
        screen.process.send_signal(ending)
    screen.assert_restored()


@pytest.mark.slow
def test_being_terminated_pauses_a_job_and_says_so(home, steps, terminal):
    steps.hold(1)
    job = home.castle.jobs.pause(home.castle.mine("steps", "moon", detach=True).id)
    screen = terminal()
    screen.sees(b"live")
    screen.type(b"\t\t")
    screen.sees(b"Resume")
    screen.type(b"u")
    steps.await_held("moon")
    screen.process.terminate()
    screen.assert_restored()
    assert b"`mine steps moon` is paused." in screen.shown.rpartition(LEAVES_SCREEN)[2]
    assert home.castle.jobs.get(job.id).status == "paused"


@pytest.mark.slow
def test_no_color_means_no_colour_and_a_stranger_sends_no_escape(home, terminal):
    home.environ["NO_COLOR"] = "1"
    home.mine(
        home.write({"a.py": "import os  # \x1b]52;c;aGk=\x07 \x1b]8;;https://example.invalid\x07 \u202e marker\n"})
    )
    screen = terminal()
    screen.sees(b"marker")
    screen.type(b"\x03")
    screen.assert_restored()
    assert not COLOUR.search(screen.shown)
    assert not re.search("\x1b](8|52);|\u202e", screen.shown.decode())
