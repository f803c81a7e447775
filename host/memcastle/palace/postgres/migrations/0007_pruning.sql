-- NULL unless the document is pruned. Then it is a digest of the text that it had: see `sql/pruning.py`.
ALTER TABLE documents ADD COLUMN pruned text COLLATE "C";

-- Deleting drawers clears the references to them, and a prune does that once for each batch.
CREATE INDEX drawers_by_predecessor ON drawers (supersedes) WHERE supersedes IS NOT NULL;
CREATE INDEX drawers_by_successor ON drawers (superseded_by) WHERE superseded_by IS NOT NULL;
