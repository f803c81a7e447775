-- With these, a small question reads a small part of a large palace: see `sql/narrowing.py`.
CREATE INDEX drawers_by_time ON drawers (valid_from DESC);
CREATE INDEX closed_drawers ON drawers (valid_to) WHERE valid_to IS NOT NULL;
CREATE INDEX documents_by_kind ON documents (kind);

-- `sql/thread_names.py` and `sql/holdings.py` have the very same expressions.
CREATE INDEX documents_by_thread_id ON documents (lower(substr(coalesce(thread, id), 1, 255)));
CREATE INDEX documents_by_last_step ON documents (lower(substr(uri, length(rtrim(uri, replace(uri, '/', ''))) + 1, 255)));
CREATE INDEX documents_by_address ON documents (substr(uri, 1, 255));

-- An identity's documents are counted in this index alone.
DROP INDEX documents_by_owner;
CREATE INDEX documents_by_owner ON documents (owner, pruned) WHERE status = 'filed';
