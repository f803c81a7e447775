"""Link the contract's imports to the modules that serve them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from wasmtime.component import Linker

from memcastle.model.contract import Refusal
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.child.calls import Import
from memcastle.sandbox.child.git_import import GitImport
from memcastle.sandbox.child.sqlite_import import SqliteImport
from memcastle.sandbox.child.values import Case
from memcastle.sandbox.child.wire import PACKAGE, write_answer
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import PURE_REFUSAL, HostCall
from memcastle.sandbox.log import Log

# How much of a guest's own text goes into the report of a call.
_ACTION_CHARS = 16
_TARGET_CHARS = 500
_Fields = tuple[Any, ...]
"""A WIT record, as `values.py` converts it."""
_Functions = dict[str, Callable[..., Any]]
"""What serves each function of one interface, by its name in the contract."""


class Imports:
    """Serves the imports of one instance, and reports each use of them but the log's to the parent.

    With `files=None` it serves the pure instance, and refuses everything but the log.
    """

    def __init__(self, channel: Channel, log: Log, files: Files | None, git: GitImport, sqlite: SqliteImport) -> None:
        self.log = log
        self._channel = channel
        self._granted_files = files
        self._git = git
        self._sqlite = sqlite

    def link(self, linker: Linker) -> list[Import]:
        """Add every import to `linker`, and return them. They must be kept for as long as the instance may run."""
        interfaces: dict[str, _Functions] = {
            "files": self._files_functions(),
            "sqlite": self._sqlite.functions(),
            "filed": self._filed_functions(),
            "http": self._http_functions(),
            "git": self._git.functions(partial(self._guard, "git")),
            "process": self._process_functions(),
            "log": {"write": self.log.write, "progress": self.log.progress},
        }
        linked = []
        with linker.root() as root:
            for name, functions in interfaces.items():
                with root.add_instance(PACKAGE.format(name)) as interface:
                    linked += [Import(interface, function, serve) for function, serve in functions.items()]
        return linked

    def _files_functions(self) -> _Functions:
        guard = partial(self._guard, "files")
        return {
            "list-folder": guard(lambda request: self._files.list_folder(*request), _describe_as("list")),
            "compare-folder": guard(
                lambda *arguments: self._files.compare_folder(self._ask, *arguments),
                lambda request, _: ("list", request[0]),
            ),
            "read-texts": self._read_texts,
            "read-span": guard(partial(self._read_part, Files.read_span), _describe_as("read")),
            "read-trimmed": guard(partial(self._read_part, Files.read_trimmed), _describe_as("read")),
            "read-line": guard(partial(self._read_part, Files.read_line), _describe_as("read")),
            "read-bytes": guard(partial(self._read_part, Files.read_bytes), _describe_as("read")),
            "hash-span": guard(lambda span: self._files.hash_span(*span), _describe_as("read")),
            "list-members": guard(lambda path: (self._files.list_members(path),), lambda path: ("list", path)),
        }

    def _filed_functions(self) -> _Functions:
        guard = partial(self._guard, "filed")
        return {
            "lookup": guard(partial(self._ask, "lookup"), lambda ids: ("lookup", f"{len(ids)} ids")),
            "positions": guard(partial(self._ask, "positions"), lambda items: ("positions", f"{len(items)} items")),
            "scan": guard(partial(self._ask, "scan"), lambda prefix, _: ("scan", prefix)),
        }

    def _http_functions(self) -> _Functions:
        guard = partial(self._guard, "http")
        return {
            # A request is reported by its first two fields: its method and its URL.
            "send": guard(lambda request: self._ask("send", *request), lambda request: request[:2]),
            "send-bytes": guard(lambda request: self._ask("send-bytes", *request), lambda request: request[:2]),
            "get-endpoint": guard(partial(self._ask, "get-endpoint"), lambda: ("endpoint", "")),
        }

    def _process_functions(self) -> _Functions:
        return {"run": self._guard("process", lambda command: self._ask("run", *command), _describe_as("run"))}

    def _guard(
        self, capability: str, serve: Callable[..., _Fields], describe: Callable[..., tuple[str, str]]
    ) -> Callable[..., Case]:
        """Wrap `serve` so that it refuses the pure instance, reports each call, and answers with a WIT `result`.

        `describe` gets the call's arguments, and returns the action and the target by which it is reported.
        """

        def guarded(*arguments: Any) -> Case:
            try:
                self._check_impure()
                answer: _Fields | Refusal = serve(*arguments)
            except Refusal as refusal:
                answer = refusal.without_traceback()
            action, target = describe(*arguments)
            call = _host_call(capability, action, target, answer)
            if capability == "files" and not call.refusal:
                self._channel.defer("calls", call)
            else:
                self._channel.send("calls", call)
            return write_answer(answer)

        return guarded

    def _check_impure(self) -> None:
        if self._granted_files is None:
            raise Refusal("denied", PURE_REFUSAL)

    @property
    def _files(self) -> Files:
        assert self._granted_files is not None
        return self._granted_files

    def _ask(self, *question: Any) -> _Fields:
        """Have the parent serve a call, and return its answer or raise its refusal."""
        return tuple(self._channel.ask(*question))

    def _read_part(self, read: Callable[..., _Fields], span: _Fields, *arguments: Any) -> _Fields:
        """Read a span, and tell the parent which one it was: going through one large file is no stall."""
        answer = read(self._files, *span, *arguments)
        self._channel.defer("spans", span)
        return answer

    def _read_texts(self, paths: list[str]) -> list[Case]:
        """Serve `read-texts`, which `_guard` does not fit: each path has a result and a report of its own."""
        try:
            self._check_impure()
            answers = self._files.read_texts(paths)
        except Refusal as refusal:
            answers = [refusal] * len(paths)
        # There are fewer answers than paths if the rest did not fit in one reply.
        calls = [_host_call("files", "read", path, answer) for path, answer in zip(paths, answers, strict=False)]
        self._channel.send("calls", *calls)
        return [write_answer(answer) for answer in answers]


def _describe_as(action: str) -> Callable[..., tuple[str, str]]:
    """Return a `describe` for a function that first takes a record, whose first field is the target."""
    return lambda fields, *_: (action, fields[0])


def _host_call(capability: str, action: str, target: str, answer: _Fields | Refusal) -> HostCall:
    call = HostCall(capability, action[:_ACTION_CHARS], target[:_TARGET_CHARS])
    if isinstance(answer, Refusal):
        return call._replace(refusal=answer.kind, detail=answer.message[:_TARGET_CHARS])
    return call
