"""Export and import."""

import io
import json
import shutil
import tempfile
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from memcastle.api.common import Admin, Client, answer
from memcastle.api.responses import streams
from memcastle.api.schemas.transfer import ExportLine
from memcastle.model.records import Imported
from memcastle.private_files import make_folder
from memcastle.services.castle import Castle

_EXPORT_LINES = 100
_ZIP = "application/zip"

router = APIRouter(tags=["memory"])


class JsonLines(StreamingResponse):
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
    """As Markdown, it is a ZIP file."""
    if format == "markdown":
        return _zipped(castle, include_historical)
    values = castle.export(include_historical=include_historical)
    header = next(values)  # A palace that cannot be read fails here, before the answer has begun.
    lines = (json.dumps(each) + "\n" for each in chain([header], values))
    # Each piece costs a trip to a thread.
    return JsonLines(iter(lambda: "".join(islice(lines, _EXPORT_LINES)), ""))


def _zipped(castle: Castle, historical: bool) -> Response:
    make_folder(cache := castle.config.folders.cache)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        castle.export_markdown(folder := f"{scratch}/palace", include_historical=historical)
        return Response(Path(shutil.make_archive(folder, "zip", folder)).read_bytes(), media_type=_ZIP)


@router.post("/import", response_model=Imported)
async def import_(castle: Admin, request: Request) -> Response:
    """The body is an export. One that is larger than a request may be goes through `memcastle import`."""
    return answer(await run_in_threadpool(castle.import_, io.BytesIO(await request.body())))
