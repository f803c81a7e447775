"""The routes that export and import a palace."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from memcastle.api.common import Admin, Client, answer
from memcastle.api.responses import streams
from memcastle.api.schemas.transfer import ExportLine
from memcastle.model.records import Imported
from memcastle.private_files import make_folder
from memcastle.services.castle import Castle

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
    castle: Client, include_historical: bool = False, format: Literal["jsonl", "markdown"] = "jsonl"
) -> Response:
    """Export the palace, as JSON Lines or as a ZIP file of Markdown."""
    if format == "markdown":
        return _zipped_markdown(castle, include_historical)
    values = castle.export(include_historical=include_historical)
    header = next(values)  # A palace that cannot be read fails here, before the answer has begun.
    return JsonLines(_chunks(chain([header], values)))


def _chunks(values: Iterator[dict[str, Any]]) -> Iterator[str]:
    """Yield values as JSON Lines, many lines at a time, since each chunk costs a trip to a thread."""
    lines = (json.dumps(value) + "\n" for value in values)
    while chunk := "".join(islice(lines, _LINES_PER_CHUNK)):
        yield chunk


def _zipped_markdown(castle: Castle, historical: bool) -> Response:
    cache = castle.config.folders.cache
    make_folder(cache)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        folder = f"{scratch}/palace"
        castle.export_markdown(folder, include_historical=historical)
        archive = shutil.make_archive(folder, "zip", root_dir=folder)
        return Response(Path(archive).read_bytes(), media_type=_ZIP)


@router.post("/import", response_model=Imported)
async def import_(castle: Admin, request: Request) -> Response:
    """Import the export in the body. One that is larger than a request may be goes through `memcastle import`."""
    body = io.BytesIO(await request.body())
    imported = await run_in_threadpool(castle.import_, body)
    return answer(imported)
