"""Run a program that the manifest lists."""

from typing import NamedTuple

from memcastle_sdk._host import call, crossing, interface, optional


class Output(NamedTuple):
    """What a program printed, and its exit status, which is negative if a signal ended it."""

    status: int
    stdout: str
    stderr: str


def run(program: str, *args: str, stdin: str | None = None) -> Output:
    """Run a program to its end, and return its output whatever its exit status.

    There is no shell: each argument reaches the program as it is. It starts in an empty folder, so give it absolute
    paths. A program that the host refuses or cannot find raises `HostError`.
    """
    host = interface("process")
    command = host.Command(crossing(program), [crossing(arg) for arg in args], optional(stdin), "")
    output = call(host.run, command)
    return Output(output.status, output.stdout, output.stderr)
