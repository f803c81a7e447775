"""The parent's side of a sandbox: starts the child, calls into it, and serves what it asks for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memcastle.model import contract
from memcastle.model.contract import Refusal
from memcastle.model.errors import SourceFailed
from memcastle.model.events import Observer
from memcastle.model.jobs import Progress
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.filed import FiledImport, Records
from memcastle.sandbox.grants import Budget, Code, Grants, HostCall
from memcastle.sandbox.process import run_program
from memcastle.sandbox.spawn import spawn

if TYPE_CHECKING:
    from memcastle.sandbox.http.client import Client, Wire

_COMPILE_SECS = 900


class Sandbox:
    """One run of one source. The export methods raise `contract.SourceError` for the source's own
    errors, and `SourceFailed` if it had to be stopped, after which the sandbox is unusable."""

    def __init__(
        self,
        name: str,
        code: Code,
        grants: Grants,
        budget: Budget,
        cache: Path,
        observer: Observer,
        on_call: Callable[[HostCall], None] = lambda call: None,
        wire: "Wire | None" = None,
    ) -> None:
        self.clock = Clock()
        self.filed: FiledImport | None = None
        self._name, self._grants, self._budget = name, grants, budget
        self._observer, self._on_call, self._wire = observer, on_call, wire
        self._client: Client | None = None
        self._child, connection = spawn()
        self._channel = Channel(connection)
        self._setup: tuple[Any, ...] | None = (code, grants.files, dict(grants.env), budget, cache)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.kill()
        self._child.communicate()
        self._channel.close()
        if self._client:
            self._client.close()

    def kill(self) -> None:
        """From any thread. The call in progress fails."""
        self._child.kill()

    def show_records(self, records: Records) -> None:
        """Until this is called, the `filed` import refuses."""
        self.filed = FiledImport(records, self._grants.files)

    def probe(self) -> None:
        """Check that the code loads and fits the contract, in the instance that is granted nothing."""
        self._call("probe")

    def restart(self) -> None:
        """Go on with fresh instances, as another run would have."""
        self._call("restart")

    def identify(self, request: contract.Request) -> contract.Identity:
        identity: contract.Identity = self._call("identify", request)
        return identity

    def acquire(self, request: contract.PageRequest) -> contract.Page:
        page: contract.Page = self._call("acquire", request)
        return page

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[contract.Document | contract.Skip]:
        return [*self._call("normalize", batch)]

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[list[int] | None]:
        return [*self._call("chunk", batch, max_chars)]

    def acquire_held(self, request: contract.PageRequest) -> contract.Page:
        """Faster than `acquire`: the bodies stay in the child until the next page, for `normalize_held` alone."""
        page: contract.Page = self._call("acquire held", request)
        return page

    def normalize_held(
        self, batch: Sequence[contract.RawDocument], max_chars: int
    ) -> list[contract.Normalized | contract.Skip]:
        """Both `normalize` and `chunk`."""
        return [*self._call("normalize held", [int(raw.body) for raw in batch], max_chars)] if batch else []

    def _call(self, export: str, *arguments: object) -> Any:
        if setup := self._setup:
            self._setup = None
            self._exchange("load", setup, _COMPILE_SECS)
        return self._exchange(export, arguments, self._budget.timeout_secs)

    def _exchange(self, export: str, arguments: Sequence[object], seconds: int) -> Any:
        self.clock.start(seconds)
        name = export.removesuffix(" held")
        try:
            self._channel.send(export, *arguments)
            while True:
                kind, *message = self._channel.receive(self.clock.remaining())
                if kind == "return":
                    return message[0]
                if kind == "calling":
                    name = message[0]
                    self.clock.start(seconds)
                else:
                    self._handle(kind, message)
        except TimeoutError:
            self._child.kill()
            raise SourceFailed(
                "source::timeout",
                f"{self._name} was stopped: `{name}` took longer than {seconds} s",
                "Run it again to resume. If it is only slow, raise `mining.source_timeout_secs`.",
            ) from None
        except (EOFError, ConnectionError):
            raise SourceFailed(
                "source::failed",
                f"the sandbox of {self._name} ended during `{name}` (status {self._child.wait()})",
                "Run it again to resume. If memory ran out, lower `mining.max_file_bytes`.",
            ) from None

    def _handle(self, kind: str, message: list[Any]) -> None:
        match kind:
            case "raise":
                raise message[0]
            case "ask":
                try:
                    answer = self._serve(*message)
                except Refusal as refusal:
                    answer = refusal.bare()
                self._channel.send(answer)
            case "calls":
                for call in message:
                    self._on_call(call)
            case "log":
                self._observer.log(*message)
            case "progress":
                self._observer.progress(Progress(*message))
            case "notice":
                self._observer.notice(*message)

    def _serve(self, action: str, *arguments: Any) -> Any:
        match action:
            case "lookup" | "scan" | "positions" if self.filed is None:
                raise Refusal("denied", "`filed` answers only in `acquire`")
            case "lookup" | "scan" | "positions":
                return getattr(self.filed, action)(*arguments)
            case "run":
                return run_program(self._grants, self.clock, *arguments)
        if (grant := self._grants.http) is None:
            raise Refusal("denied", "using the network is not allowed")
        if action == "get-endpoint":
            if grant.base_url is None:
                raise Refusal("not-found", f"{self._name} has no base URL: set one under [endpoints]")
            return grant.base_url, grant.credential is not None
        if self._client is None:
            from memcastle.sandbox.http.client import Client  # httpx is slow to import

            self._client = Client(grant, self.clock, self._observer.notice, self._wire, self._on_call)
        return self._client.send(*arguments)
