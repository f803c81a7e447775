-- NULL unless the document is pruned. Then it is a digest of the text that it had: see `sql/pruning.py`.
ALTER TABLE documents ADD COLUMN pruned TEXT;
