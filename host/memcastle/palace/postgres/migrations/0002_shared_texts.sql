-- Equal text is stored once, and a text that comes back to its document is indexed once: see `sql/texts.py`.
-- Each column names the drawer that holds it, and is NULL where a drawer holds its own.
ALTER TABLE drawers ADD COLUMN text_holder bigint;
ALTER TABLE drawers ADD COLUMN index_holder bigint;

UPDATE drawers SET text_holder = original.row
FROM (SELECT content_hash, min(row) AS row FROM drawers GROUP BY content_hash HAVING count(*) > 1) original
WHERE drawers.content_hash = original.content_hash AND drawers.row > original.row
    AND (SELECT content FROM texts WHERE drawer = drawers.row) = (SELECT content FROM texts WHERE drawer = original.row);

CREATE INDEX drawers_by_text_holder ON drawers (text_holder) WHERE text_holder IS NOT NULL;
CREATE INDEX drawers_by_index_holder ON drawers (index_holder) WHERE index_holder IS NOT NULL;

DELETE FROM texts WHERE drawer IN (SELECT row FROM drawers WHERE text_holder IS NOT NULL);

-- Every drawer's text, whichever drawer holds it. A drawer whose text is lost is left out.
CREATE VIEW drawer_texts AS
SELECT d.row AS drawer, t.content FROM drawers d JOIN texts t ON t.drawer = coalesce(d.text_holder, d.row);

-- A search weighs the drawers that were not mined, without looking up every match.
CREATE INDEX written_drawers ON drawers (row) WHERE chunk IS NULL;

-- A process of format 1 that is still running would read a shared text as empty. Only such a process selects
-- `requested_by` from this view, so that column fails, and says why.
CREATE FUNCTION refuse_format_1() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RAISE 'a newer memcastle has migrated this palace. Upgrade memcastle, and restart this process';
END
$$;
DROP VIEW drawer_details;
CREATE VIEW drawer_details AS
SELECT
    d.row, d.id, d.name, d.valid_from, d.valid_to, d.supersedes, d.superseded_by, d.content_hash,
    d.requested_by AS requester, d.job_id, d.created_at, d.updated_at, d.chunk, d.revision, d.agent,
    d.document AS document_row, r.id AS room_id, r.name AS room, w.id AS wing_id, w.name AS wing,
    coalesce(o.kind, d.kind) AS kind,
    coalesce(o.project, d.project) AS project,
    coalesce(o.uri, d.uri) AS uri,
    coalesce(o.tags, d.tags) AS tags,
    o.id AS document, o.owner, o.title, o.metadata, o.occurred_at,
    c.source, c.name AS collection,
    coalesce(d.text_holder, d.row) AS text_holder,
    refuse_format_1() AS requested_by
FROM drawers d
LEFT JOIN rooms r ON r.row = d.room
LEFT JOIN wings w ON w.row = r.wing
LEFT JOIN documents o ON o.row = d.document
LEFT JOIN collections c ON c.row = o.collection;

-- As in SQLite. A process of format 1 can still follow the log.
ALTER TABLE changes RENAME TO change_log;
CREATE VIEW changes AS SELECT * FROM change_log;

-- The word index now has what BM25 needs: each drawer's length in words, and a label on the words of its title.
-- `schema.py` fills it again.
TRUNCATE words;
ALTER TABLE words ADD COLUMN length integer NOT NULL;
-- A search reads the tsvector of every match, which is quicker if it is not kept out of line.
ALTER TABLE words SET (toast_tuple_target = 8160);

-- The sums of these rows are how many drawers have been indexed, and how many words they had.
CREATE TABLE word_totals (drawers bigint NOT NULL, words bigint NOT NULL);
