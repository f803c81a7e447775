"""Link the contract's imports to the modules that serve them."""

from collections.abc import Callable
from typing import Any

from wasmtime.component import Linker, Record, Variant

from memcastle.model.contract import Refusal
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.child.wire import PACKAGE, record, values, write_refusal
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import HostCall
from memcastle.sandbox.log import Log

_TARGET_CHARS = 500
_Serve = Callable[..., Record]


class Imports:
    """With `files=None` it serves the pure instance, and refuses everything but the log."""

    def __init__(self, channel: Channel, log: Log, files: Files | None) -> None:
        self.log = log
        self._channel, self._granted = channel, files

    def link(self, linker: Linker) -> None:
        guard = self._guard
        interfaces: dict[str, dict[str, Callable[..., Any]]] = {
            "files": {
                "list-folder": guard("files", self._list_folder, lambda r: ("list", r.root)),
                "read-texts": self._read_texts,
                "read-span": guard("files", self._read_span, lambda span: ("read", span.path)),
                "hash-span": guard("files", self._hash_span, lambda span: ("read", span.path)),
                "list-members": guard("files", self._list_members, lambda path: ("list", path)),
            },
            "filed": {
                "lookup": guard("filed", self._lookup, lambda ids: ("lookup", f"{len(ids)} ids")),
                "positions": guard("filed", self._positions, lambda items: ("positions", f"{len(items)} items")),
                "scan": guard("filed", self._scan, lambda prefix, after: ("scan", prefix)),
            },
            "http": {
                "send": guard("http", self._send, lambda request: (request.method, request.url)),
                "get-endpoint": guard("http", self._get_endpoint, lambda: ("endpoint", "")),
            },
            "process": {"run": guard("process", self._run, lambda command: ("run", command.program))},
            "log": {"write": self.log.write, "progress": self.log.progress},
        }
        with linker.root() as root:
            for name, functions in interfaces.items():
                with root.add_instance(PACKAGE.format(name)) as instance:
                    for function, serve in functions.items():
                        instance.add_func(function, lambda _, *args, serve=serve: serve(*args))

    def _guard(
        self, capability: str, serve: _Serve, describe: Callable[..., tuple[str, str]]
    ) -> Callable[..., Variant]:
        def guarded(*arguments: Any) -> Variant:
            try:
                self._check_impure()
                answer: Record | Refusal = serve(*arguments)
            except Refusal as refusal:
                answer = refusal
            self._channel.send("calls", _call(capability, *describe(*arguments), answer))
            return _result(answer)

        return guarded

    def _check_impure(self) -> None:
        if self._granted is None:
            raise Refusal("denied", "`normalize` and `chunk` may not use files, records or the network")

    @property
    def _files(self) -> Files:
        assert self._granted is not None
        return self._granted

    def _ask(self, *question: Any) -> Any:
        self._channel.send("ask", *question)
        (answer,) = self._channel.receive()
        if isinstance(answer, Refusal):
            raise answer
        return answer

    def _read_texts(self, paths: list[str]) -> list[Variant]:
        answers: list[Record | Refusal]
        try:
            self._check_impure()
            answers = [
                read if isinstance(read, Refusal) else record(text=read[0], encoding=read[1])
                for read in self._files.read_texts(paths)
            ]
        except Refusal as refusal:
            answers = [refusal] * len(paths)
        calls = (_call("files", "read", *pair) for pair in zip(paths, answers, strict=False))
        self._channel.send("calls", *calls)
        return [_result(answer) for answer in answers]

    def _list_folder(self, request: Record) -> Record:
        entries, following = self._files.list_folder(*values(request))
        return record(entries=entries, next=following)

    def _read_span(self, span: Record) -> Record:
        text, end, last = self._files.read_span(*values(span))
        return record(text=text, end=end, last=last)

    def _hash_span(self, span: Record) -> Record:
        sha256, length = self._files.hash_span(*values(span))
        return record(sha256=sha256, length=length)

    def _list_members(self, path: str) -> Record:
        return record(entries=self._files.list_members(path))

    def _lookup(self, ids: list[str]) -> Record:
        return record(entries=self._ask("lookup", ids), next=None)

    def _positions(self, items: list[str]) -> Record:
        return record(entries=self._ask("positions", items), next=None)

    def _scan(self, prefix: str, after: str | None) -> Record:
        entries, following = self._ask("scan", prefix, after)
        return record(entries=entries, next=following)

    def _send(self, request: Record) -> Record:
        status, url, headers, body = self._ask("send", *values(request))
        return record(status=status, url=url, headers=headers, body=body)

    def _get_endpoint(self) -> Record:
        base_url, signed_in = self._ask("get-endpoint")
        return record(base_url=base_url, signed_in=signed_in)

    def _run(self, command: Record) -> Record:
        status, stdout, stderr = self._ask("run", *values(command))
        return record(status=status, stdout=stdout, stderr=stderr)


def _call(capability: str, action: str, target: str, answer: Record | Refusal) -> HostCall:
    call = HostCall(capability, action[:16], target[:_TARGET_CHARS])
    if isinstance(answer, Refusal):
        return call._replace(refusal=answer.kind, detail=answer.message[:_TARGET_CHARS])
    return call


def _result(answer: Record | Refusal) -> Variant:
    return write_refusal(answer) if isinstance(answer, Refusal) else Variant("ok", answer)
