"""Run commands on real read-only and full disks, each in a mount namespace of its own."""

import shlex
import shutil
import subprocess
import sys

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--mount"]


def read_only(folder):
    path = shlex.quote(str(folder))
    return f"mount --bind {path} {path} && mount -o remount,bind,ro {path}"


def full(folder):
    """A disk that has the folder's files, and no room for a byte more. What is written to it is lost."""
    path = shlex.quote(str(folder))
    copy = f"(cd {path} && mount -t tmpfs -o size=16m tmpfs {path} && cp -a . {path})"
    return f"{copy} && ! cat /dev/zero >{path}/.keep 2>/dev/null"


def use_mounts(home, *mounts):
    """From now on, run the commands of `home` after these mounts. Skips the test where that is not allowed."""
    probe = [*_UNSHARE, "sh", "-c", f"{read_only(home.path)} && mount -t tmpfs tmpfs {shlex.quote(str(home.path))}"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this needs Linux, and leave to mount in a user namespace")
    script = " && ".join([*mounts, 'exec "$@"'])
    home.program = [*_UNSHARE, "sh", "-c", script, "sh", sys.executable, "-m", "memcastle"]
    home.may_fork = False
