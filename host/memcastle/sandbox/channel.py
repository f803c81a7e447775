"""Messages between the parent and its child.

They are pickles. That is safe because both ends are host code: a guest supplies only the strings
and numbers inside them.
"""

import pickle
import select
import socket
import struct
import threading
from typing import Any

from memcastle.model.contract import Refusal

_LENGTH = struct.Struct("=Q")
_MAX_DEFERRED = 500


class Channel:
    """One end of the socket between the two processes. A message is a tuple, sent after its length."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._deferred: dict[str, list[Any]] = {}
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def send(self, *message: Any) -> None:
        """Send the arguments as one message, after all that was deferred. Any thread may call this."""
        with self._sending:
            self._send_deferred()
            self._write(message)

    def defer(self, kind: str, item: Any) -> None:
        """Send `item` later, in one message with the others of its kind. Each message interrupts the other process."""
        with self._sending:
            items = self._deferred.setdefault(kind, [])
            items.append(item)
            if len(items) >= _MAX_DEFERRED:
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
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return tuple(pickle.loads(self._read(length)))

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
