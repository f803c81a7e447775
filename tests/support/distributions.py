"""Build memcastle's wheel and source distribution."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def run_tool(*command, **options):
    """Run a program and return its output. If it fails, so does the test, with all that it printed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(target, tree, output):
    """Build the `wheel` or the `sdist` of a source tree in an empty folder, and return its path."""
    run_tool(sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", output, cwd=tree)
    (archive,) = output.iterdir()
    return archive
