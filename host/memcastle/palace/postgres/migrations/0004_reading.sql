-- A short id is the last seven digits of an id.
CREATE INDEX drawers_by_short_id ON drawers (substr(id, 30));
CREATE INDEX jobs_by_short_id ON jobs (substr(id, 30));

-- Each item of each document's activity.
CREATE VIEW activities AS
SELECT o.row AS document, item.value ->> 0 AS kind, item.value ->> 1 AS value FROM documents o, json_array_elements(o.activity::json) item;
