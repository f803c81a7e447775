"""A real daemon, on a loopback port of its own."""

import json
import signal
import time

import httpx

from support import forking


def eventually(check, seconds=60):
    """The first true answer of `check`."""
    deadline = time.monotonic() + seconds
    while not (answer := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return answer


class Daemon:
    def __init__(self, home, *words):
        self.home, self._log = home, home.path.parent / "serve.log"
        command = ["serve", "--port", "0", *map(str, words)]
        if home.may_fork:
            self.process = forking.start(command, home.environ, home.path, self._log)
        else:
            with self._log.open("ab") as log:
                self.process = home.start(*command, stdout=log, stderr=log)
        self.url = "http://" + eventually(self.record)["bind_addr"]
        self.api = httpx.Client(
            base_url=f"{self.url}/api", headers={"Authorization": f"Bearer {self.token}"}, timeout=60, trust_env=False
        )

    def record(self):
        assert self.process.poll() is None, self.log
        for path in (self.home.path / ".local/state/memcastle/run").glob("*/daemon.json"):
            if (record := json.loads(path.read_text()))["pid"] == self.process.pid:
                return record
        return None

    @property
    def token(self):
        path = self.home.path / ".local/share/memcastle/credentials/daemon.token"
        return self.home.environ.get("MEMCASTLE_AUTH_TOKEN") or path.read_text().strip()

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, sent=signal.SIGTERM):
        self.api.close()
        self.process.send_signal(sent)
        return self.process.wait(60)
