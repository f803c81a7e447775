"""Tell whether a drawer could be mined again, or the palace may hold its only copy."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator

from memcastle.model.prune_rules import Verdict
from memcastle.model.pruning import CopyRisk, HeldDocument, HeldDrawer
from memcastle.model.times import Micros


def drawers_at_risk(verdict: Verdict) -> Iterator[tuple[CopyRisk, HeldDrawer]]:
    """Yield each drawer of a verdict that is not known to be at its origin still, with the reason."""
    taken = {drawer.id for drawer in verdict.drawers}
    risks_by_path = _examine_files(verdict)
    for document in verdict.thread.documents:
        path = _local_path(document)
        origin_risk = risks_by_path[path] if path else "unknown"
        for drawer in document.drawers:
            if drawer.id not in taken:
                continue
            if verdict.thread.source is None:
                yield "written", drawer
            elif drawer.valid_to is not None:
                yield "history", drawer
            elif origin_risk:
                yield origin_risk, drawer


def _local_path(document: HeldDocument) -> str | None:
    is_path = document.uri is not None and document.uri.startswith("/")
    return document.uri if document.is_local and is_path else None


def _examine_files(verdict: Verdict) -> dict[str, CopyRisk | None]:
    """Return the risk for each of a thread's files on this machine."""
    last_reads: dict[str, Micros] = defaultdict(int)
    for document in verdict.thread.documents:
        path = _local_path(document)
        if path:
            last_reads[path] = max(last_reads[path], document.read_at)
    return {path: _examine_file(path, read_at) for path, read_at in last_reads.items()}


def _examine_file(path: str, read_at: Micros) -> CopyRisk | None:
    """Return `None` only for a file that is there, and has not been touched since it was read."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return "gone"
    except (OSError, ValueError):  # Such as a folder that may not be entered, or a member of an archive.
        return "unknown"
    touched_at = max(status.st_mtime_ns, status.st_ctime_ns) // 1000
    return None if stat.S_ISREG(status.st_mode) and touched_at <= read_at else "unknown"
