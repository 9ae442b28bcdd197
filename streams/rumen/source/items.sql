-- name: unfinished
WITH asked AS MATERIALIZED (
    SELECT asked.id, asked.n, coalesce((SELECT hash FROM @memories m WHERE m.id = asked.id), %(gone)s) AS hash
    FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY asked (id, n))
SELECT asked.id, coalesce(seen.extracted, false) AS extracted, coalesce(seen.indexed, false) AS indexed
FROM asked, LATERAL (
    SELECT bool_or(o.stage = 'extract') AS extracted, bool_or(o.stage = 'index') AS indexed,
           bool_or(@finished) AS finished
    FROM rumen.outcomes o WHERE o.id = asked.id AND o.hash = asked.hash) seen
WHERE seen.finished IS NOT TRUE
  AND NOT (asked.hash = %(gone)s AND @was_erased AND NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = asked.id OFFSET 0))
ORDER BY asked.n

-- fragment: is_unfinished
-- Over a row `held` that has the version `m.hash`.
NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = held.id AND o.hash = coalesce(m.hash, 'gone') AND @finished OFFSET 0)

-- fragment: as_memory
LEFT JOIN LATERAL (SELECT hash, created_at FROM @memories m WHERE m.id = held.id OFFSET 0) m ON true

-- fragment: age
-- Rows of one date keep the order in which they were written.
coalesce(extract(epoch FROM m.created_at), '-infinity')
    + 1e-20 * ((held.ctid::text::point)[0] * 1000 + (held.ctid::text::point)[1])::numeric

-- name: list_written
SELECT id, m.hash IS NOT NULL AND @is_unfinished AS suspect, @age AS rank FROM @{written} held @as_memory

-- name: list_mapped
SELECT id, @is_unfinished AS suspect, @age AS rank FROM rumen.source_keys held @as_memory

-- name: list_lessons
SELECT id, m.hash IS NOT NULL AND @is_unfinished AS suspect, @age AS rank FROM rumen.lessons held @as_memory

-- name: list_deleted
-- A mapped row is slow to read, and `list_mapped` has done so.
SELECT id, CASE WHEN EXISTS (SELECT FROM rumen.source_keys WHERE id = held.id OFFSET 0) THEN false
                ELSE NOT EXISTS (SELECT FROM @memories m WHERE m.id = held.id OFFSET 0) END AS suspect
FROM rumen.outcomes held WHERE feed = 'memory_items' AND @stands_for_a_row

-- name: list_indexed
-- A row may be deleted while its outcomes are cleared, as for a redo.
SELECT id, CASE WHEN EXISTS (SELECT FROM rumen.outcomes WHERE id = held.id AND stage = 'extract' OFFSET 0) THEN false
                ELSE (SELECT @is_memory FROM rumen.documents d WHERE d.id = held.id) END AS suspect
FROM rumen.documents held

-- name: forgotten
-- By hash alone, which covers the row's state.
SELECT id FROM rumen.documents d
WHERE id = ANY (%(ids)b::uuid[]) AND @is_memory AND (SELECT hash FROM @memories m WHERE m.id = d.id) IS DISTINCT FROM d.hash

-- name: read
-- Postgres holds dates that Python cannot.
SELECT id, hash, state, problem, space, project, category, source_session_id AS session,
       CASE WHEN metadata ? 'rumen_doctrine_registry_id' THEN 'doctrine' ELSE source_type END AS source_type,
       CASE WHEN state = 'open' AND octet_length(content) <= %(max_bytes)s THEN content END AS content,
       least(greatest(created_at, '0002-01-01'), '9998-01-01') AS created_at,
       coalesce(metadata ? 'rumen_insight_id', false) AS from_rumen
FROM @memories m WHERE id = ANY (%(ids)s) ORDER BY m.created_at, array_position(%(ids)s, id)

-- name: hashes
SELECT id, hash FROM @memories m WHERE id = ANY (%(ids)s)
