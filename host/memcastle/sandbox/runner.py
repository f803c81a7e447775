"""The parent's side of a sandbox: starts the child, calls into it, and serves what it asks for."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memcastle.model import contract
from memcastle.model.contract import Refusal
from memcastle.model.errors import SourceFailed
from memcastle.model.events import Observer
from memcastle.model.jobs import Progress
from memcastle.sandbox import address_space
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.diagnosis import check_child_imports
from memcastle.sandbox.filed import FiledImport, Records
from memcastle.sandbox.files.stamps import Stamps
from memcastle.sandbox.grants import Budget, Code, Grants, HostCall
from memcastle.sandbox.process import run_program
from memcastle.sandbox.spawn import spawn
from memcastle.sandbox.stalling import StallWatch

if TYPE_CHECKING:
    from memcastle.sandbox.git.transport import GitTransport
    from memcastle.sandbox.http.client import Client, Transport

_COMPILE_SECS = 900
# How the child ends when an allocation fails: in Python, in wasmtime, or as its stack grows.
_NO_MEMORY_STATUSES = (1, -signal.SIGABRT, -signal.SIGSEGV)


class Sandbox:
    """One run of one source, in a child process of its own.

    The methods that call an export raise `contract.SourceError` for the source's own errors. They raise
    `SourceFailed` if the source had to be stopped, after which the sandbox is unusable until `respawn`.
    """

    def __init__(
        self,
        name: str,
        code: Code,
        grants: Grants,
        budget: Budget,
        cache: Path,
        observer: Observer,
        on_call: Callable[[HostCall], None] = lambda call: None,
        transport: "Transport | None" = None,
    ) -> None:
        self.clock = Clock()
        self.filed: FiledImport | None = None
        self.stamps = Stamps()
        """What the listings that the source has been given rest on."""
        self._name = name
        self._grants = grants
        self._budget = budget
        self._cache = cache
        self._observer = observer
        self._on_call = on_call
        self._transport = transport
        self._client: Client | None = None
        self._git_transport: GitTransport | None = None
        self._watch = self._new_watch()
        self._code = code
        self._siblings: list[Sandbox] = []
        self._spawn()

    def _spawn(self) -> None:
        self._child, connection = spawn()
        self._channel = Channel(connection)
        # The arguments of the child's `load`, until they have been sent.
        self._load_arguments: tuple[Any, ...] | None = (self._code, self._grants.local, self._budget, self._cache)
        self._is_reading_ahead = False

    def sibling(self) -> "Sandbox":
        """Start another sandbox for this run, which is killed and closed with this one. Call its `identify` next."""
        sibling = Sandbox(
            self._name,
            self._code,
            self._grants,
            self._budget,
            self._cache,
            self._observer,
            self._on_call,
            self._transport,
        )
        sibling.clock = self.clock  # The parent waits for only one call at a time.
        sibling.filed = self.filed
        sibling.stamps = self.stamps
        self._siblings.append(sibling)
        return sibling

    def close_siblings(self) -> None:
        """End the sandboxes that `sibling` has started."""
        siblings = self._siblings
        self._siblings = []
        for sibling in siblings:
            sibling.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._end_child()
        self.close_siblings()
        if self._client:
            self._client.close()
        if self._git_transport:
            self._git_transport.close()

    def _end_child(self) -> None:
        self._child.kill()
        self._child.communicate()
        self._report_unread_calls()
        self._channel.close()

    def abort(self) -> None:
        """Kill the child and its siblings, and report the calls that they made while nobody was listening."""
        self.kill()
        for sandbox in (self, *self._siblings):
            sandbox._child.wait()
            sandbox._report_unread_calls()

    def _report_unread_calls(self) -> None:
        for kind, *message in self._channel.unread():
            if kind == "calls":
                self._handle(kind, message)

    def respawn(self) -> None:
        """Go on in a new child process, whatever state the last one is in. Call `identify` next."""
        self._end_child()
        self._spawn()

    def kill(self) -> None:
        """Kill the child and its siblings, so that the call in progress fails. Any thread may call this."""
        self._child.kill()
        for sibling in self._siblings:
            sibling.kill()

    def serve_filed(self, records: Records) -> None:
        """Let the `filed` import answer from `records`. Until this is called, it refuses."""
        self.filed = FiledImport(records, self._grants.files)

    def probe(self) -> None:
        """Check that the code loads and fits the contract, in the instance that is granted nothing."""
        self._call("probe")

    def restart(self, now: int | None = None) -> None:
        """Go on with fresh instances, as another run would have.

        With `now`, in microseconds since 1970, their wall clock stands at that time.
        """
        self._call("restart", now)

    def identify(self, request: contract.Request) -> contract.Identity:
        """Ask the source what `request` names. This starts a run."""
        self._watch = self._new_watch()
        identity: contract.Identity = self._call("identify", request)
        return identity

    def acquire(self, request: contract.PageRequest) -> contract.Page:
        """Ask the source for a page of raw documents."""
        return self._acquire("acquire", request)

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[contract.Document | contract.Skip]:
        """Turn each raw document into a document or a skip."""
        return list(self._call("normalize", batch))

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[list[int] | None]:
        """Return the source's own cuts for each text, or `None` where it has none."""
        return list(self._call("chunk", batch, max_chars))

    def acquire_held(self, request: contract.PageRequest) -> contract.Page:
        """Ask for a page as `acquire` does, but faster, by leaving the bodies in the child.

        They stay there until the next page. Each document has a number in place of its body, so it is of use to
        `normalize_held` alone.
        """
        return self._acquire("acquire held", request)

    def read_ahead(self, request: contract.PageRequest) -> None:
        """Have the child start on a page, and return at once. The next call must be `acquire_held` for that page.

        Until then nobody answers the child, so it waits at its first question, and its time is not counted.
        """
        self._is_reading_ahead = True
        with suppress(ConnectionError):  # `acquire_held` will find that the child has ended.
            self._channel.send("acquire held", request)

    def normalize_held(
        self, batch: Sequence[contract.RawDocument], max_chars: int
    ) -> list[contract.Normalized | contract.Skip]:
        """Both normalize and chunk documents of the page that `acquire_held` last returned."""
        if not batch:
            return []
        numbers = [int(raw.body) for raw in batch]
        return list(self._call("normalize held", numbers, max_chars))

    def _new_watch(self) -> StallWatch:
        return StallWatch(self._name, self._budget.stall_secs or self._budget.timeout_secs)

    def _acquire(self, export: str, request: contract.PageRequest) -> contract.Page:
        """Ask for a page, and raise if the source has now gone too long without progress."""
        began = self._working_time()
        try:
            page: contract.Page = self._call(export, request)
        except contract.SourceError as error:
            if error.kind == "retry-after":  # The run goes on after this one.
                self._watch.end_call(None, self._working_time() - began)
            raise
        self._watch.end_call(page, self._working_time() - began)
        return page

    def _working_time(self) -> float:
        """Return the time on a clock that stands still while the host waits for a rate limit or for the palace."""
        return time.monotonic() - self.clock.paused_secs

    def _call(self, export: str, *arguments: object) -> Any:
        """Call an export, after loading the component if this is the first call."""
        load_arguments = self._load_arguments
        if load_arguments:
            self._load_arguments = None
            self._exchange("load", load_arguments, _COMPILE_SECS)
        return self._exchange(export, arguments, self._budget.timeout_secs)

    def _exchange(self, export: str, arguments: Sequence[object], seconds: int) -> Any:
        """Send a call to the child, and handle its messages until it returns or `seconds` have passed."""
        self.clock.start(seconds)
        name = export.removesuffix(" held")
        try:
            if self._is_reading_ahead:
                self._is_reading_ahead = False
            else:
                self._channel.send(export, *arguments)
            while True:
                kind, *message = self._channel.receive(self.clock.remaining())
                if kind == "return":
                    return message[0]
                if kind == "calling":
                    # The child has gone on to another export, which gets the whole time limit again.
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
            raise self._ended(name) from None

    def _ended(self, export: str) -> SourceFailed:
        """Return the error for a child that died in the middle of a call."""
        status = self._child.wait()
        message = f"the sandbox of {self._name} ended during `{export}` (status {status})"
        if status in _NO_MEMORY_STATUSES and address_space.tight_limit():
            return address_space.no_memory(f"{message}, most likely for lack of memory")
        check_child_imports("memcastle.sandbox.child.__main__", status)
        help = "Run it again to resume. If memory ran out, lower `mining.max_file_bytes`."
        return SourceFailed("source::failed", message, help)

    def _handle(self, kind: str, message: list[Any]) -> None:
        """Act on a message that the child sent in the middle of a call."""
        match kind:
            case "raise":
                raise message[0]
            case "ask":
                if message[0] in ("send", "send-bytes", "run"):
                    # By all its arguments, since GraphQL has one URL for everything.
                    self._watch.note_activity([repr(message)])
                try:
                    answer = self._serve(*message)
                except Refusal as refusal:
                    answer = refusal.without_traceback()
                self._channel.send(answer)
            case "spans":
                self._watch.note_activity(message)
            case "calls":
                self._watch.note_activity(call for call in message if call.capability == "files" and not call.refusal)
                for call in message:
                    self._on_call(call)
            case "stamps":
                self.stamps.add(*message)
            case "log":
                self._observer.log(*message)
            case "progress":
                progress = Progress(*message)
                self._watch.note_report(progress.current, progress.total)
                self._observer.progress(progress)
            case "notice":
                self._observer.notice(*message)

    def _serve(self, action: str, *arguments: Any) -> Any:
        """Serve one of the imports that the child leaves to the parent, or raise a `Refusal`."""
        match action:
            case "lookup" | "scan" | "positions" if self.filed is None:
                raise Refusal("denied", "`filed` answers only in `acquire`")
            case "lookup" | "scan" | "positions":
                return getattr(self.filed, action)(*arguments)
            case "run":
                return run_program(self._grants, self.clock, self._cache, *arguments)
            case "git":
                return self._serve_git(*arguments)
            case _:
                return self._serve_http(action, *arguments)

    def _serve_git(self, url: str, request: bytes | None) -> bytes:
        grant = self._grants.git_remote
        if grant is None:
            raise Refusal("denied", "fetching git repositories is not allowed")
        if self._git_transport is None:
            from memcastle.sandbox.git.transport import GitTransport  # It imports httpx.
            from memcastle.sandbox.http.client import Client

            client = Client(grant, self.clock, self._observer.notice, self._transport, self._on_call)
            self._git_transport = GitTransport(client)
        return self._git_transport.exchange(url, request)

    def _serve_http(self, action: str, *arguments: Any) -> Any:
        grant = self._grants.http
        if grant is None:
            raise Refusal("denied", "using the network is not allowed")
        if action == "get-endpoint":
            if grant.base_url is None:
                raise Refusal("not-found", f"{self._name} has no base URL: set one under [endpoints]")
            return grant.base_url, grant.credential is not None
        if self._client is None:
            from memcastle.sandbox.http.client import Client  # httpx is slow to import, and many sources never use it.

            self._client = Client(grant, self.clock, self._observer.notice, self._transport, self._on_call)
        if action == "send-bytes":
            return self._client.send_base64(*arguments)
        return self._client.send(*arguments)
