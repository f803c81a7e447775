"""Link the contract's imports to the modules that serve them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from wasmtime.component import Linker

from memcastle.model.contract import Refusal
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.child.calls import Import
from memcastle.sandbox.child.values import Case
from memcastle.sandbox.child.wire import PACKAGE, write_answer
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import HostCall
from memcastle.sandbox.log import Log

_TARGET_CHARS = 500
_Fields = tuple[Any, ...]


class Imports:
    """With `files=None` it serves the pure instance, and refuses everything but the log."""

    def __init__(self, channel: Channel, log: Log, files: Files | None) -> None:
        self.log = log
        self._channel, self._granted = channel, files

    def link(self, linker: Linker) -> list[Import]:
        """Each function has what serves it, and what names a call in the record: an action and a target."""
        guard, ask = self._guard, self._ask
        interfaces: dict[str, dict[str, Callable[..., Any]]] = {
            "files": {
                "list-folder": guard("files", lambda asked: self._files.list_folder(*asked), _about("list")),
                "read-texts": self._read_texts,
                "read-span": guard("files", lambda span: self._files.read_span(*span), _about("read")),
                "hash-span": guard("files", lambda span: self._files.hash_span(*span), _about("read")),
                "list-members": guard("files", lambda path: (self._files.list_members(path),), lambda p: ("list", p)),
            },
            "filed": {
                "lookup": guard("filed", partial(ask, "lookup"), lambda ids: ("lookup", f"{len(ids)} ids")),
                "positions": guard("filed", partial(ask, "positions"), lambda at: ("positions", f"{len(at)} items")),
                "scan": guard("filed", partial(ask, "scan"), lambda prefix, _: ("scan", prefix)),
            },
            "http": {
                "send": guard("http", lambda request: ask("send", *request), lambda request: request[:2]),
                "get-endpoint": guard("http", partial(ask, "get-endpoint"), lambda: ("endpoint", "")),
            },
            "process": {"run": guard("process", lambda command: ask("run", *command), _about("run"))},
            "log": {"write": self.log.write, "progress": self.log.progress},
        }
        linked = []
        with linker.root() as root:
            for name, functions in interfaces.items():
                with root.add_instance(PACKAGE.format(name)) as interface:
                    linked += [Import(interface, function, serve) for function, serve in functions.items()]
        return linked

    def _guard(
        self, capability: str, serve: Callable[..., _Fields], describe: Callable[..., tuple[str, str]]
    ) -> Callable[..., Case]:
        def guarded(*arguments: Any) -> Case:
            try:
                self._check_impure()
                answer: _Fields | Refusal = serve(*arguments)
            except Refusal as refusal:
                answer = refusal.bare()
            self._channel.send("calls", _call(capability, *describe(*arguments), answer))
            return write_answer(answer)

        return guarded

    def _check_impure(self) -> None:
        if self._granted is None:
            raise Refusal("denied", "`normalize` and `chunk` may not use files, records or the network")

    @property
    def _files(self) -> Files:
        assert self._granted is not None
        return self._granted

    def _ask(self, *question: Any) -> _Fields:
        self._channel.send("ask", *question)
        (answer,) = self._channel.receive()
        if isinstance(answer, Refusal):
            raise answer
        return tuple(answer)

    def _read_texts(self, paths: list[str]) -> list[Case]:
        try:
            self._check_impure()
            answers = self._files.read_texts(paths)
        except Refusal as refusal:
            answers = [refusal] * len(paths)
        self._channel.send("calls", *(_call("files", "read", *pair) for pair in zip(paths, answers, strict=False)))
        return [*map(write_answer, answers)]


def _about(action: str) -> Callable[[_Fields], tuple[str, str]]:
    """For a record whose first field is the target."""
    return lambda fields: (action, fields[0])


def _call(capability: str, action: str, target: str, answer: _Fields | Refusal) -> HostCall:
    call = HostCall(capability, action[:16], target[:_TARGET_CHARS])
    if isinstance(answer, Refusal):
        return call._replace(refusal=answer.kind, detail=answer.message[:_TARGET_CHARS])
    return call
