-- The index of the vectors, which is derived: see `sqlite/vectors.py`.

-- A space's vectors among the rows from `first_row` to `last_row`, with one bit for each of their dimensions.
CREATE TABLE vector_signs (
    space INTEGER NOT NULL,
    first_row INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    centre BLOB NOT NULL,
    vector_rows BLOB NOT NULL,
    signs BLOB NOT NULL,
    PRIMARY KEY (space, first_row)
) STRICT;

-- A block goes with any of its vectors, so the index is never out of date, and keeps no trace of an erased one.
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    DELETE FROM vector_signs WHERE space = old.space AND last_row >= old.row AND first_row = (
        SELECT max(first_row) FROM vector_signs WHERE space = old.space AND first_row <= old.row);
END;

CREATE TRIGGER space_deleted AFTER DELETE ON spaces BEGIN
    DELETE FROM vector_signs WHERE space = old.row;
END;
