-- name: tables
SELECT name, bool_or(attname = 'space') AS has_space, bool_or(attname = 'space' AND attnotnull) AS always_has_space,
       coalesce(array_agg(attname::text) FILTER (WHERE atttypid = 'uuid'::regtype), '{}') AS uuids,
       coalesce(array_agg(attname::text) FILTER (WHERE atttypid = 'uuid[]'::regtype), '{}') AS uuid_arrays,
       ARRAY(SELECT p.relnamespace::regnamespace || '.' || p.relname FROM pg_constraint JOIN pg_class p ON p.oid = confrelid
             WHERE conrelid = t.oid AND confrelid <> t.oid) AS parents
FROM (SELECT oid, relnamespace::regnamespace || '.' || relname AS name FROM pg_class WHERE relkind = 'r') t
JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
WHERE (starts_with(name, 'rumen.') OR name = ANY (%(shared)s::text[])) AND name <> ALL (%(kept)s::text[])
GROUP BY t.oid, name HAVING starts_with(name, 'rumen.') OR bool_or(attname = 'space')

-- name: in_space
t.space = %(space)s

-- name: names_id
t.@{column} IN (SELECT id FROM rumen.forgetting WHERE space = %(space)s)

-- name: lists_id
EXISTS (SELECT FROM unnest(t.@{column}) listed JOIN rumen.forgetting f ON f.id = listed WHERE f.space = %(space)s)

-- name: rows
SELECT t.ctid FROM @{table} t WHERE @{test}

-- name: note
INSERT INTO rumen.forgetting SELECT %(space)s, unnest(%(ids)s::uuid[]) ON CONFLICT DO NOTHING

-- name: note_rows
-- A memory that has just moved to another space is that space's, though some rows have yet to follow it.
INSERT INTO rumen.forgetting
SELECT %(space)s, id FROM (SELECT DISTINCT id FROM @{table} WHERE ctid = ANY (ARRAY(@{rows}))) found
WHERE NOT EXISTS (SELECT FROM rumen.forgetting f WHERE f.space = %(space)s AND f.id = found.id)
  AND NOT EXISTS (SELECT FROM rumen.memories() m WHERE m.id = found.id AND m.space <> %(space)s OFFSET 0)
ON CONFLICT DO NOTHING

-- name: analyze
-- A planner that took these for a few would read a whole table once for each.
ANALYZE rumen.forgetting

-- name: noted
SELECT id FROM rumen.forgetting WHERE space = %(space)s

-- name: mark_erased
INSERT INTO rumen.erased (mark) SELECT md5(id::text)::uuid FROM unnest(%(ids)s::uuid[]) id ON CONFLICT DO NOTHING

-- name: delete
DELETE FROM @{table} WHERE ctid = ANY (ARRAY(@{rows}))

-- name: drop_notes
DELETE FROM rumen.forgetting WHERE space = %(space)s
