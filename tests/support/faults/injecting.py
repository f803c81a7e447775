"""Make one step of a process fail, under SQLite and Python alike. `faults.c` says what a step is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

from support import forking


def can_inject():
    return sys.platform == "linux" and shutil.which("cc")


def build_library(folder):
    library = folder / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


def preload_into_forks(library):
    """Start this process's fork server with the library in it, so that a fork can be broken too."""
    with mock.patch.dict(os.environ, LD_PRELOAD=str(library)):
        forking.start_server()


class Injector:
    """Runs commands with a fault. With `may_fork`, `preload_into_forks` must have come before any other fork."""

    def __init__(self, library, log, *, may_fork=False):
        self._library = library
        self._log = log
        self._may_fork = may_fork

    def run(self, home, words, kind="none", step=0, **popen):
        """Do as `Home.run` does, with a fault at one step."""
        self._log.write_text("")
        variables = {
            "LD_PRELOAD": str(self._library),
            "FAULT_KIND": kind,
            "FAULT_STEP": str(step),
            "FAULT_FOLDER": str(home.path),
            "FAULT_LOG": str(self._log),
        }
        with mock.patch.dict(home.environ, variables):
            if not self._may_fork:
                popen["env"] = home.environ
            return home.run(*words, **popen)

    def steps(self):
        """The name of the call at each step that the last process took."""
        return self._log.read_text().split()
