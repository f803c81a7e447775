"""Ask GitHub's CLI, `gh`, for the token with which the user has signed in to it."""

import shutil
import subprocess
from collections.abc import Mapping

from memcastle.catalog.auth import servers
from memcastle.model.errors import Conflict

_TIMEOUT_SECS = 60  # It may wait for the user to unlock a keyring.
# `gh` would print one of these in place of its own token, and an Enterprise one for any host that it is asked about.
_TOKEN_VARIABLES = (*servers.GITHUB_API.credential_env, *servers.ENTERPRISE_VARIABLES)


def find(environ: Mapping[str, str]) -> str | None:
    """Return the path of `gh`, or `None` if it is not installed."""
    return shutil.which("gh", path=environ.get("PATH", ""))


def host_of(base_url: str) -> str:
    """Return the name under which `gh` knows the server whose API is at `base_url`."""
    return servers.sign_in_netloc(base_url).lower().removesuffix(":443")


def token_for(host: str, environ: Mapping[str, str]) -> str:
    """Return the token that `gh` has stored for one host, or raise if it gives none."""
    program = find(environ)
    if program is None:
        raise Conflict("credential::required", "gh is not installed", "Install it, or give a token with --with-token.")
    try:
        finished = subprocess.run(
            [program, "auth", "token", "--hostname", host],
            env={name: value for name, value in environ.items() if name not in _TOKEN_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECS,
            check=False,
        )
    except OSError as error:
        raise _no_token(host, f"it cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise _no_token(host, f"it did not answer in {_TIMEOUT_SECS} s") from None
    # What it printed is never shown, since that may hold a token.
    words = finished.stdout.decode(errors="replace").split()
    if finished.returncode != 0 or len(words) != 1:
        raise _no_token(host, "it is not signed in there, or is too old for `gh auth token`")
    return words[0]


def _no_token(host: str, cause: str) -> Conflict:
    help = f"Run `gh auth login --hostname {host}`, or give a token yourself."
    return Conflict("credential::required", f"gh gave no token for {host}: {cause}", help)
