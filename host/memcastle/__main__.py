"""The `memcastle` command: what must happen before the slow imports, and after the last answer."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Importing makes many objects and no garbage, so the default collects for nothing in a command that soon ends.
    if not {"serve", "worker", "mcp"} & {*sys.argv}:
        gc.set_threshold(100_000)
    # Otherwise pydantic reads the metadata of every installed package, looking for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if {"mine", "reconcile", "test", "run"} & {*sys.argv[1:4]}:
            from memcastle.sandbox.spawn import warm_up

            warm_up()
        from memcastle.cli.main import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # Spares the interpreter a last collection on its way out.
    sys.exit(status)


if __name__ == "__main__":
    main()
