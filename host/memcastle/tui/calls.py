"""Call the palace without holding up the screen."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from textual.worker import get_current_worker

from memcastle.model.errors import MemcastleError

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Make a blocking call on a thread, and return its answer. Whatever goes wrong is raised as a `MemcastleError`.

    Call it from a Textual worker. If that is cancelled, or the user has quit, the answer is dropped.

    It starts its own thread, since quitting would wait for an executor's, and a sign-in or a database that is away can
    take minutes.
    """
    answer: Future[T] = Future()

    def run() -> None:
        if not answer.set_running_or_notify_cancel():
            return
        try:
            answer.set_result(call(*args, **kwargs))
        except MemcastleError as error:
            answer.set_exception(error)
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            answer.set_exception(MemcastleError("internal", message, "This is a bug: report it."))

    threading.Thread(target=run, name="call", daemon=True).start()
    try:
        return await asyncio.wrap_future(answer)
    finally:
        _stop_if_quitting()


def _stop_if_quitting() -> None:
    """Cancel the calling worker once the user has quit, since the widgets that it would draw on may be gone."""
    if get_current_worker().node.app.return_code is not None:
        raise asyncio.CancelledError
