"""Messages between the parent and its child.

They are pickles. That is safe because both ends are host code: a guest supplies only the strings
and numbers inside them.
"""

import pickle
import select
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memcastle.model.contract import Refusal

_LENGTH = struct.Struct("=Q")


class Channel:
    """One end of the socket between the two processes. A message is a tuple, sent after its length."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._deferred: dict[str, list[Any]] = {}
        self._is_inside_message = False
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def send(self, *message: Any) -> None:
        """Send the arguments as one message, after all that was deferred. Any thread may call this."""
        with self._sending:
            self._send_deferred()
            self._write(message)

    def defer(self, kind: str, item: Any) -> None:
        """Keep `item` for the next `send` or `flush`, which sends all of its kind in one message.

        A message for each would interrupt the other process, or fill the socket while that one is not listening.
        """
        with self._sending:
            self._deferred.setdefault(kind, []).append(item)

    def flush(self) -> None:
        """Send all that was deferred. Any thread may call this."""
        with self._sending:
            self._send_deferred()

    def _send_deferred(self) -> None:
        while self._deferred:
            kind, items = self._deferred.popitem()
            self._write((kind, *items))

    def _write(self, message: tuple[Any, ...]) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._connection.sendall(_LENGTH.pack(len(data)) + data)

    def receive(self, timeout: float | None = None) -> tuple[Any, ...]:
        """Return the next message. Raises `TimeoutError`, or `EOFError` if the other end has gone."""
        if timeout is not None and not self._poll.poll(timeout * 1000):
            raise TimeoutError
        self._is_inside_message = True
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        data = self._read(length)
        self._is_inside_message = False
        return tuple(pickle.loads(data))

    def unread(self) -> Iterator[tuple[Any, ...]]:
        """Yield the messages that the other end sent before it ended. None can follow one that Ctrl-C cut short."""
        with suppress(EOFError, OSError):
            while not self._is_inside_message:
                yield self.receive(timeout=0)

    def ask(self, *question: Any) -> Any:
        """Have the parent serve a call for the child, and return its answer or raise its refusal."""
        self.send("ask", *question)
        (answer,) = self.receive()
        if isinstance(answer, Refusal):
            raise answer
        return answer

    def _read(self, length: int) -> bytearray:
        data = bytearray(length)
        rest = memoryview(data)
        # `MSG_WAITALL` reads it in one call. After each call, this thread must wait for the writer to give up the GIL.
        while rest:
            count = self._connection.recv_into(rest, 0, socket.MSG_WAITALL)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data

    def close(self) -> None:
        self._connection.close()
