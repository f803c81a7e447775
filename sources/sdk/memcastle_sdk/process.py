"""Run a program that the manifest lists."""

from typing import NamedTuple

from memcastle_sdk._host import call, crossing, interface, optional


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run(program: str, *args: str, stdin: str | None = None) -> Output:
    """There is no shell: each argument reaches the program as it is."""
    host = interface("process")
    command = host.Command(crossing(program), [crossing(arg) for arg in args], optional(stdin), "")
    output = call(host.run, command)
    return Output(output.status, output.stdout, output.stderr)
