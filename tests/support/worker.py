"""A real `memcastle worker`."""

from contextlib import contextmanager


@contextmanager
def running_worker(home):
    """Run a worker for the palace of `home`, and stop it afterwards."""
    with (home.path.parent / "worker.log").open("a") as log:
        process = home.start("worker", stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)
