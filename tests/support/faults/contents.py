"""Say what a palace holds, in a form that is equal for two runs of one command."""

import json
import re

# An id that was made from the clock, and a time with a fraction of a second.
_FROM_THE_CLOCK = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f-]{17}|[\d-]{10}T[\d:]{8}\.\d+Z")


def export_lines(castle):
    """Every record of the export, with history: drawers, documents, tombstones, cursors, positions and the graph."""
    return [json.dumps(record) for record in castle.export(include_historical=True)]


def ids_and_times(lines):
    return set(_FROM_THE_CLOCK.findall("\n".join(lines)))


def sound_records(castle, known=()):
    """Audit the palace, and return its records. Ids and times that are not `known` from before become `new`."""
    assert [finding for finding in castle.audit().result["findings"] if finding["status"] != "ok"] == []

    def masked(match):
        return match[0] if match[0] in known else "new"

    lines = sorted(_FROM_THE_CLOCK.sub(masked, line) for line in export_lines(castle))
    return [json.loads(line) for line in lines]


def texts_in(records):
    return {record["content"] for record in records if record["type"] == "drawer"}


def found(castle, query, **options):
    """The texts that a search finds."""
    return sorted(hit.drawer.content for hit in castle.search(query, ranking="lexical", limit=100, **options))
