"""All that is needed to write a storage backend. `docs/backends.md` explains how."""

from memcastle.model.changes import Change
from memcastle.model.contract import Filed, Link, Removal
from memcastle.model.drawers import NewDrawer, content_hash
from memcastle.model.filing import (
    Filer,
    FilingPage,
    Incoming,
    Known,
    KnownDrawer,
    Piece,
    Placement,
    Plan,
    Tally,
    is_stale,
    may_retire,
    plan,
)
from memcastle.model.firings import Occasion, TriggerState
from memcastle.model.forgetting import Target, marks_of, strike
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.jobs import Fence, JobFilter, Stopped
from memcastle.model.links import Neighbour
from memcastle.model.queries import Filter, Match, Phrase
from memcastle.model.reconciliation import Holding
from memcastle.model.records import RECORD_TYPES
from memcastle.model.status import StoreInfo
from memcastle.model.stems import stem
from memcastle.model.terms import words
from memcastle.model.vectors import Closeness, Passage, Space
from memcastle.palace.backend import Backend
from memcastle.palace.sqlite import SqlitePalace

__all__ = [
    "RECORD_TYPES",
    "Backend",
    "Bookmark",
    "Change",
    "Closeness",
    "Fence",
    "Filed",
    "Filer",
    "FilingPage",
    "Filter",
    "Holding",
    "Incoming",
    "JobFilter",
    "Known",
    "KnownDrawer",
    "Link",
    "Match",
    "Neighbour",
    "NewDrawer",
    "Occasion",
    "Passage",
    "Phrase",
    "Piece",
    "Placement",
    "Plan",
    "Removal",
    "SourceKey",
    "Space",
    "SqlitePalace",
    "Stopped",
    "StoreInfo",
    "Tally",
    "Target",
    "TriggerState",
    "content_hash",
    "is_stale",
    "marks_of",
    "may_retire",
    "plan",
    "stem",
    "strike",
    "words",
]
