-- When the current drawers happened, and how many there are. These tables are derived: see `sql/moments.py`.

-- The current drawers of one item that happened at one time. An item is a document, by its row, or a written drawer,
-- by its row negated. `source` and `project` are empty where it has none.
CREATE TABLE moments (
    item INTEGER NOT NULL,
    at INTEGER NOT NULL,
    source TEXT NOT NULL,
    project TEXT NOT NULL,
    drawers INTEGER NOT NULL,
    PRIMARY KEY (item, at)
) STRICT, WITHOUT ROWID;
CREATE INDEX moments_by_time ON moments (at);
CREATE INDEX moments_by_source ON moments (source, at);
CREATE INDEX moments_by_project ON moments (lower(project), at);

-- The sums of `moments.drawers`.
CREATE TABLE drawer_totals (
    source TEXT NOT NULL,
    project TEXT NOT NULL,
    drawers INTEGER NOT NULL,
    PRIMARY KEY (source, project)
) STRICT, WITHOUT ROWID;

-- The same again, for each tag that the drawers have.
CREATE TABLE tag_moments (
    item INTEGER NOT NULL,
    at INTEGER NOT NULL,
    tag TEXT NOT NULL,
    drawers INTEGER NOT NULL,
    PRIMARY KEY (item, at, tag)
) STRICT, WITHOUT ROWID;
CREATE INDEX tag_moments_by_tag ON tag_moments (tag, at);

CREATE TABLE tag_totals (tag TEXT PRIMARY KEY, drawers INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- The items whose moments must be worked out again. Each transaction empties it before it commits.
CREATE TABLE changed_items (item INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER note_new_drawer AFTER INSERT ON drawers
BEGIN
    INSERT INTO changed_items VALUES (coalesce(NEW.document, -NEW.row)) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_changed_drawer AFTER UPDATE OF document, project, tags, valid_from, valid_to ON drawers
BEGIN
    INSERT INTO changed_items VALUES (coalesce(OLD.document, -OLD.row)), (coalesce(NEW.document, -NEW.row))
    ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_deleted_drawer AFTER DELETE ON drawers
BEGIN
    INSERT INTO changed_items VALUES (coalesce(OLD.document, -OLD.row)) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_changed_document AFTER UPDATE OF collection, project, tags, occurred_at ON documents
BEGIN
    INSERT INTO changed_items VALUES (NEW.row) ON CONFLICT DO NOTHING;
END;

INSERT INTO changed_items SELECT DISTINCT coalesce(document, -row) FROM drawers;
