-- What has been said about a drawer. The columns are the fields of `model.drawers.Annotation`.
CREATE TABLE memories (
    drawer INTEGER PRIMARY KEY REFERENCES drawers,
    type TEXT,
    description TEXT,
    described_by TEXT,
    importance REAL,
    pinned_by TEXT,
    ending TEXT,
    ended_by TEXT,
    reason TEXT
) STRICT;

-- The links that were made by hand. Each reads as "`drawer` `kind` `target`".
CREATE TABLE memory_links (
    drawer INTEGER NOT NULL REFERENCES drawers,
    kind TEXT NOT NULL,
    target INTEGER NOT NULL REFERENCES drawers,
    PRIMARY KEY (drawer, kind, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX memory_links_by_target ON memory_links (target);

CREATE INDEX written_drawers_by_name ON drawers (lower(name)) WHERE chunk IS NULL;
