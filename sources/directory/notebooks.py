"""Reduce a Jupyter notebook to what was typed into its cells."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from memcastle_sdk import Raw, jsonstreams
from memcastle_sdk.blobs import without_blobs
from memcastle_sdk.folders import with_line_feeds
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of


def as_text(raw: Raw) -> Raw | None:
    """Return a notebook with its cells' text for a body, and their offsets as the metadata's `cell_starts`.

    Outputs are left out. It returns `None` for a file that is no notebook, as after a merge conflict.
    """
    try:
        notebook = object_of(jsonstreams.loads(raw.body))
    except ValueError:
        return None
    sheets = objects_of(notebook.get("worksheets")) or [notebook]  # Up to format 3, the cells lie in worksheets.
    if not all(isinstance(sheet.get("cells"), list) for sheet in sheets):
        return None
    texts = [_cell_text(cell) for sheet in sheets for cell in objects_of(sheet["cells"])]
    cells = [f"{text}\n\n" for text in texts if text.strip()]
    cell_starts = list(accumulate(map(len, cells[:-1])))
    return replace(raw, body="".join(cells), metadata={**raw.metadata, "cell_starts": cell_starts})


def _cell_text(cell: dict[str, Any]) -> str:
    source = cell.get("source") or cell.get("input")
    text = "".join(map(text_of, source)) if isinstance(source, list) else text_of(source)
    return without_blobs(with_line_feeds(text)).strip("\n")
