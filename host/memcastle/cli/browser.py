"""Open an address in the user's browser."""

import os
import subprocess
import sys

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
_WAIT_SECS = 2  # Starting some browsers does not return until they are closed.


def open_in_browser(url: str) -> bool:
    """Start a browser, and return whether there was one.

    It is started apart from this command, so that it prints nothing into our output and Ctrl-C does not close it.
    """
    has_desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not has_desktop and not os.environ.get("BROWSER"):
        return False  # Python would try a text browser, which would use up a one-time link unseen.
    opener = subprocess.Popen(
        [sys.executable, "-P", "-c", _OPEN, url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        return opener.wait(_WAIT_SECS) == 0
    except subprocess.TimeoutExpired:
        return True
