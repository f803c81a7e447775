-- When the current drawers happened, and how many there are. These tables are derived: see `sql/moments.py`.

-- The current drawers of one item that happened at one time. An item is a document, by its row, or a written drawer,
-- by its row negated. `source` and `project` are empty where it has none.
CREATE TABLE moments (
    item bigint NOT NULL,
    at bigint NOT NULL,
    source text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    drawers integer NOT NULL,
    PRIMARY KEY (item, at)
);
CREATE INDEX moments_by_time ON moments (at);
CREATE INDEX moments_by_source ON moments (source, at);
CREATE INDEX moments_by_project ON moments (lower(project), at);

-- The sums of `moments.drawers`.
CREATE TABLE drawer_totals (
    source text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    drawers integer NOT NULL,
    PRIMARY KEY (source, project)
);

-- The same again, for each tag that the drawers have.
CREATE TABLE tag_moments (
    item bigint NOT NULL,
    at bigint NOT NULL,
    tag text COLLATE "C" NOT NULL,
    drawers integer NOT NULL,
    PRIMARY KEY (item, at, tag)
);
CREATE INDEX tag_moments_by_tag ON tag_moments (tag, at);

CREATE TABLE tag_totals (tag text COLLATE "C" PRIMARY KEY, drawers integer NOT NULL);

-- The server keeps a table's last statistics once it is empty, and those would quote the last tags to be forgotten.
ALTER TABLE tag_moments ALTER tag SET STATISTICS 0;
ALTER TABLE tag_totals ALTER tag SET STATISTICS 0;

-- The items whose moments must be worked out again. Each transaction empties it before it commits, and so sees only
-- its own. It has no unique key, on which writers would wait for each other.
CREATE TABLE changed_items (item bigint NOT NULL);

-- New drawers come by the thousand, and are noted all at once.
CREATE FUNCTION note_new_drawers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memcastle.changed_items SELECT DISTINCT coalesce(document, -d.row) FROM new_drawers d;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_new_drawers AFTER INSERT ON drawers REFERENCING NEW TABLE AS new_drawers
FOR EACH STATEMENT EXECUTE FUNCTION note_new_drawers();

CREATE FUNCTION note_changed_drawer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memcastle.changed_items VALUES (coalesce(OLD.document, -OLD.row));
    IF TG_OP = 'UPDATE' AND NEW.document != OLD.document THEN
        INSERT INTO memcastle.changed_items VALUES (NEW.document);
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_changed_drawer AFTER DELETE OR UPDATE OF document, project, tags, valid_from, valid_to ON drawers
FOR EACH ROW EXECUTE FUNCTION note_changed_drawer();

CREATE FUNCTION note_changed_document() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memcastle.changed_items VALUES (NEW.row);
    RETURN NULL;
END
$$;
CREATE TRIGGER note_changed_document AFTER UPDATE OF collection, project, tags, occurred_at ON documents
FOR EACH ROW EXECUTE FUNCTION note_changed_document();

INSERT INTO changed_items SELECT DISTINCT coalesce(document, -row) FROM drawers;
