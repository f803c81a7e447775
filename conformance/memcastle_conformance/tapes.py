"""Stand in for the network: replay a case's recorded HTTP exchanges, record them, or inject faults.

The source sees one base URL whichever server was recorded, so a recording names no tenant and no port.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.model.contract import Refusal
from memcastle.model.redaction import redact
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_conformance.cases import invalid_case, read_json, write_json
from memcastle_registry.manifest import Http

if TYPE_CHECKING:
    from memcastle.sandbox.http.network import Outgoing, Reply

RECORDING_FILE = "recording.json"
FAULTS = ("429", "500", "dropped connection")

_TENANT = "https://tenant.example"
_CONDITIONS = ("if-none-match", "if-modified-since")
_UNRECORDED = ("date", "server", "connection", "keep-alive", "transfer-encoding", "www-authenticate")
_STAND_IN = "stand-in:credential"
_RECORD_SECS = 300


class Tape:
    """With `live`, a request that is not on the tape is sent there, once, and added."""

    def __init__(self, asked: Http, folder: Path, live: HttpGrant | None) -> None:
        self.step = 0
        self.fault: Callable[[int], str | None] = lambda number: None
        """Is given the number of each request since it was set, and may name one of `FAULTS`."""
        self.sent = 0
        self.missing: list[str] = []
        self._path = folder / RECORDING_FILE
        self._live = live
        self._base = asked.base_url or _TENANT
        saved = read_json(self._path) if not live and self._path.exists() else {"exchanges": []}
        try:
            self._exchanges = {json.dumps(each["request"], sort_keys=True): each for each in saved["exchanges"]}
            self._signed_in = bool(live.credential) if live else saved.get("signed_in", True)
        except (AttributeError, KeyError, TypeError):
            raise invalid_case(f"{self._path} is not a recording", "Make it again with --record.") from None
        credential = Credential(asked.auth, _STAND_IN) if asked.auth and self._signed_in else None
        self.grant = HttpGrant(self._base, tuple(asked.hosts), tuple(asked.methods), True, credential)
        self._auth_header = (asked.auth or "").partition(":")[2].lower() or "authorization"

    def exchange(self, request: "Outgoing", check: object, remaining: object) -> "Reply":
        from memcastle.sandbox.http.network import NoAnswer, Reply

        self.sent += 1
        if fault := self.fault(self.sent):
            if not fault.isdigit():
                raise NoAnswer("the connection was dropped")
            return Reply(int(fault), {"retry-after": "1"} if fault == "429" else {}, "injected")
        asked = {"step": self.step, "method": request.method, "url": str(request.url).removeprefix(self._base)}
        asked |= {name: request.headers[name] for name in _CONDITIONS if name in request.headers}
        asked |= {"body": request.body} if request.body else {}
        if (key := redact(json.dumps(asked, sort_keys=True))) not in self._exchanges:
            if self._live is None:
                self.missing.append(f"{request.method} {request.url}")
                raise Refusal("failed", f"{request.method} {request.url} is not in the recording")
            self._exchanges[key] = {"request": json.loads(key), "reply": self._record(request, self._live)}
        reply = self._exchanges[key]["reply"]
        body = json.dumps(reply["json"]) if "json" in reply else reply.get("text", "")
        return Reply(reply["status"], reply.get("headers", {}), body)

    def _record(self, request: "Outgoing", live: HttpGrant) -> dict[str, Any]:
        from memcastle.sandbox.http.client import Client

        real, url = live.base_url or self._base, str(request.url)
        headers = [(name, value) for name, value in request.headers.items() if name != self._auth_header]
        (clock := Clock()).start(_RECORD_SECS)
        client = Client(live, clock, lambda message: None)
        try:  # The client removes the credential from what it returns.
            target = real + url.removeprefix(self._base) if url.startswith(self._base) else url
            status, _, shown, text = client.send(request.method, target, headers, request.body)
        finally:
            client.close()

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: masked(item) for key, item in value.items()}
            if isinstance(value, list):
                return [*map(masked, value)]
            return redact(value.replace(real, self._base)) if isinstance(value, str) else value

        kept = {name: value for name, value in json.loads(shown).items() if name not in _UNRECORDED}
        reply = {"status": status, "headers": masked(kept)}
        try:
            return reply | {"json": masked(json.loads(text))}
        except ValueError:
            return reply | {"text": masked(text)}

    def save(self) -> None:
        if self._live:
            write_json(self._path, {"signed_in": self._signed_in, "exchanges": [*self._exchanges.values()]})

    def sleep(self, seconds: float) -> None:
        """Nothing is gained by waiting for a tape."""

    def close(self) -> None:
        """The tape outlives the sandbox that played it."""
