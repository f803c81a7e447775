"""With this folder on PYTHONPATH, a process asks no name server: every name is at the address in FAKE_ADDRESS."""

import os
import socket

_getaddrinfo = socket.getaddrinfo


def _look_up(host, port, *arguments, **keywords):
    if host in ("localhost", "127.0.0.1"):
        return _getaddrinfo("127.0.0.1", port, *arguments, **keywords)
    if port is not None:  # Only a connection asks with a port.
        raise OSError("there is no way out but the proxy")
    return _getaddrinfo(os.environ["FAKE_ADDRESS"], port, *arguments, **keywords)


socket.getaddrinfo = _look_up
