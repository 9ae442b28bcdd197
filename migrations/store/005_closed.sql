-- A session is hidden by a forgotten or tagged memory, and finding those must not read all the others.
CREATE INDEX memory_items_closed_idx ON memory_items (id) WHERE archived OR privacy_tags <> '{}';
