"""Fill a palace with many drawers quickly."""

from memcastle import Castle
from memcastle.model.drawers import content_hash
from memcastle.model.ids import new_id


def add_notes(home, texts):
    """Import one note for each text, into the wing `bulk`."""
    environ = {name: value for name, value in home.environ.items() if name != "MEMCASTLE_STORE_URL"}
    with Castle(home.path.parent / "pattern", environ=environ) as scratch:
        scratch.note("a pattern", wing="bulk")
        header, pattern, *places, _ = scratch.export()
    notes = [pattern | {"id": new_id(), "content": text, "content_hash": content_hash(text)} for text in texts]
    records = [*notes, *places]
    with Castle(environ=home.environ) as castle:
        castle.import_([header, *records, {"type": "end", "records": len(records)}])
