"""The routes that export and import a palace."""

import io
import json
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from memcastle.api.common import Admin, Client, answer
from memcastle.api.downloads import Download
from memcastle.api.responses import streams
from memcastle.api.schemas.transfer import ExportLine
from memcastle.model.records import Imported

_LINES_PER_CHUNK = 100
_ZIP = "application/zip"

router = APIRouter(tags=["memory"])


class JsonLines(StreamingResponse):
    """A response of JSON values, one to a line."""

    media_type = "application/x-ndjson"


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
        return Download(castle.export_markdown_zip(include_historical=include_historical, by_thread=by_thread), _ZIP)
    return Download(_chunks(castle.export(include_historical=include_historical)), JsonLines.media_type)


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
