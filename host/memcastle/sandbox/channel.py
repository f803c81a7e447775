"""Messages between the parent and its child.

They are pickles. That is safe because both ends are host code: a guest supplies only the strings
and numbers inside them.
"""

import pickle
import socket
import struct
import threading
from typing import Any

_LENGTH = struct.Struct("=Q")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._sending = threading.Lock()

    def send(self, *message: Any) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self._sending:
            self._connection.settimeout(None)
            self._connection.sendall(_LENGTH.pack(len(data)) + data)

    def receive(self, timeout: float | None = None) -> tuple[Any, ...]:
        """Raises `TimeoutError`, or `EOFError` if the other end has gone."""
        self._connection.settimeout(timeout)
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return tuple(pickle.loads(self._read(length)))

    def _read(self, length: int) -> bytearray:
        data = bytearray(length)
        rest = memoryview(data)
        while rest:
            if not (count := self._connection.recv_into(rest)):
                raise EOFError
            rest = rest[count:]
        return data

    def close(self) -> None:
        self._connection.close()
