-- `thread` is NULL for a document that opens a thread or stands alone: that thread has the document's id.
ALTER TABLE documents ADD COLUMN thread TEXT;
ALTER TABLE documents ADD COLUMN place INTEGER NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN thread_title TEXT;
-- A `model.threads.Activity`, as JSON.
ALTER TABLE documents ADD COLUMN activity TEXT NOT NULL DEFAULT '[]';

-- What is stored gets its threads by the rules of `default_thread` and `default_place` in `model/threads.py`.
UPDATE documents SET thread = parent.target
FROM (SELECT document, min(target) AS target FROM links WHERE kind = 'child-of' GROUP BY document) parent
WHERE documents.row = parent.document;

UPDATE documents SET thread = metadata ->> 'session_id'
WHERE kind = 'transcript' AND json_type(metadata, '$.session_id') = 'text'
    AND length(CAST(metadata ->> 'session_id' AS BLOB)) BETWEEN 1 AND 2000;

-- A forgotten exchange has no metadata left, but the others from its file have.
UPDATE documents SET thread = file.thread
FROM (
    SELECT collection, uri, min(thread) AS thread FROM documents WHERE kind = 'transcript' AND thread IS NOT NULL
    GROUP BY collection, uri HAVING min(thread) = max(thread)
) file
WHERE documents.collection = file.collection AND documents.uri = file.uri
    AND documents.thread IS NULL AND documents.metadata = '{}';

UPDATE documents SET thread = NULL WHERE thread = id;
UPDATE documents SET place = occurred_at / 1000 WHERE thread IS NOT NULL AND occurred_at > 0;

CREATE INDEX documents_by_thread ON documents (collection, thread, place) WHERE thread IS NOT NULL;
CREATE INDEX tombstones_by_target ON tombstones (target);
