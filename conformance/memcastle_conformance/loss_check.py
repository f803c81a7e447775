"""The check that no document vanishes uncounted."""

import json
from typing import Any

from memcastle.mining.prepare import Preparer
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Document, RawDocument
from memcastle.model.filing import Incoming
from memcastle.model.times import read_instant
from memcastle_conformance.assertions import CheckFailed, CheckSkipped, format_ids
from memcastle_conformance.harness import DUMMY_FILER, FakePalace
from memcastle_conformance.scenario import Scenario

_CHUNK_CHARS = 6_000


def check_no_loss(scenario: Scenario) -> None:
    """Check that each document ends as drawers or as a skip, in the first run and after each step.

    One that is filed already may come again with blank text, since that is how a source retires it.
    """
    before = FakePalace()
    saw_document = False
    for when, palace in scenario.stages():
        lost = [id for id in _lost(scenario, palace) if id not in before.documents]
        if lost:
            raise CheckFailed(f"{when}, these came with text, and gave neither a drawer nor a skip: {format_ids(lost)}")
        saw_document = saw_document or bool(palace.documents)
        before = palace
    if not saw_document:
        raise CheckSkipped("needs a case with a document")


def _lost(scenario: Scenario, palace: FakePalace) -> list[str]:
    """Return the ids of the documents that came with text, give no drawer, and are named by no skip."""
    prepare = Preparer(DUMMY_FILER, "room", _CHUNK_CHARS, Cleaner(redact=True))
    lost = []
    for id, answer in scenario.harness.normalize(palace).items():
        if not isinstance(answer, Document) or palace.skipped_items & {id, answer.uri}:
            continue
        raw = palace.documents[id]
        prepared = prepare(raw, answer, [])
        if isinstance(prepared, Incoming) and not prepared.pieces and _has_text(raw):
            lost.append(id)
    return lost


def _has_text(raw: RawDocument) -> bool:
    """Return whether a document has a body, or words in its metadata, as an issue with only a title does."""
    if raw.body.strip():
        return True
    try:
        return _holds_words(json.loads(raw.metadata or "{}"))
    except (ValueError, RecursionError):
        return True


def _holds_words(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(map(_holds_words, value))
    return isinstance(value, str) and bool(value.strip()) and read_instant(value) is None
