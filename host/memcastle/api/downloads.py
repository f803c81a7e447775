"""Send an answer that is too long to hold in memory."""

import asyncio
import logging
from collections.abc import Generator
from contextlib import suppress
from itertools import chain

from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from memcastle.model import limits
from memcastle.model.errors import MemcastleError

log = logging.getLogger("memcastle")


class Download(StreamingResponse):
    """A response whose generator is closed as soon as its client has gone, or has stopped reading for too long."""

    def __init__(self, chunks: Generator[bytes, None, None], media_type: str, *, what: str = "an export") -> None:
        first = next(chunks)  # A palace that cannot be read fails here, before the answer has begun.
        super().__init__(chain([first], chunks), media_type=media_type)
        self._chunks = chunks
        self._what = what

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(limits.EXPORT_STALL_SECS):
                await send(message)

        # A response that is left unfinished has its connection closed, which tells the client that it is not whole.
        try:
            await super().__call__(scope, receive, send_in_time)
        except TimeoutError:
            log.warning("%s was cut off, since its client read nothing for %s s", self._what, limits.EXPORT_STALL_SECS)
        except MemcastleError as error:
            log.error("%s failed: %s", self._what, error.message)
        finally:
            with suppress(ValueError):  # A daemon that stops does not wait for the thread that is making a chunk.
                self._chunks.close()
