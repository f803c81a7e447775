"""The routes that export and import a palace."""

import asyncio
import io
import json
import logging
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import chain, islice
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from memcastle.api.common import Admin, Client, answer
from memcastle.api.responses import streams
from memcastle.api.schemas.transfer import ExportLine
from memcastle.model import limits
from memcastle.model.errors import MemcastleError
from memcastle.model.records import Imported

_LINES_PER_CHUNK = 100
_ZIP = "application/zip"

log = logging.getLogger("memcastle")
router = APIRouter(tags=["memory"])


class JsonLines(StreamingResponse):
    """A response of JSON values, one to a line."""

    media_type = "application/x-ndjson"


class _Download(StreamingResponse):
    """A response whose generator is closed as soon as its client has gone, or has stopped reading for too long."""

    def __init__(self, chunks: Generator[bytes, None, None], media_type: str) -> None:
        first = next(chunks)  # A palace that cannot be read fails here, before the answer has begun.
        super().__init__(chain([first], chunks), media_type=media_type)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(limits.EXPORT_STALL_SECS):
                await send(message)

        # A response that is left unfinished has its connection closed, which tells the client that it is not whole.
        try:
            await super().__call__(scope, receive, send_in_time)
        except TimeoutError:
            log.warning("an export was cut off, since its client read nothing for %s s", limits.EXPORT_STALL_SECS)
        except MemcastleError as error:
            log.error("an export failed: %s", error.message)
        finally:
            with suppress(ValueError):  # A daemon that stops does not wait for the thread that is making a chunk.
                self._chunks.close()


_EXPORT = streams(
    ExportLine,
    JsonLines.media_type,
    "JSON Lines, whose schema is that of each line, or a ZIP file of Markdown.",
    archive_type=_ZIP,
)


@router.get("/export", response_class=JsonLines, responses=_EXPORT)
def export(
    castle: Client,
    include_historical: bool = False,
    format: Literal["jsonl", "markdown"] = "jsonl",
    by_thread: bool = False,
) -> Response:
    """Export the palace, as JSON Lines or as a ZIP file of Markdown, which may have one file for each thread."""
    if format == "markdown":
        return _Download(castle.export_markdown_zip(include_historical=include_historical, by_thread=by_thread), _ZIP)
    return _Download(_chunks(castle.export(include_historical=include_historical)), JsonLines.media_type)


def _chunks(values: Generator[dict[str, Any], None, None]) -> Generator[bytes, None, None]:
    """Yield values as JSON Lines, many lines at a time, since each chunk costs a trip to a thread."""
    with closing(values):
        lines = (json.dumps(value) + "\n" for value in values)
        while chunk := "".join(islice(lines, _LINES_PER_CHUNK)):
            yield chunk.encode()


@router.post("/import", response_model=Imported)
async def import_(castle: Admin, request: Request) -> Response:
    """Import the export in the body. One that is larger than a request may be goes through `memcastle import`."""
    body = io.BytesIO(await request.body())
    imported = await run_in_threadpool(castle.import_, body)
    return answer(imported)
