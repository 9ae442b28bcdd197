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

-- name: all_unfinished
SELECT id FROM (
    SELECT m.id, m.created_at FROM @memories m
    WHERE NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = m.id AND o.hash = m.hash AND @finished)
    UNION ALL
    SELECT o.id, '-infinity' FROM rumen.outcomes o
    WHERE o.feed = 'memory_items' AND o.stage = 'extract' AND o.hash <> %(gone)s
      AND NOT EXISTS (SELECT FROM @memories m WHERE m.id = o.id)) unfinished
ORDER BY created_at

-- name: dated_unfinished
SELECT asked.id, coalesce(extract(epoch FROM m.created_at)::float8, '-infinity') AS at
FROM unnest(%(ids)s::uuid[]) asked (id)
LEFT JOIN LATERAL (SELECT hash, created_at FROM @memories m WHERE m.id = asked.id OFFSET 0) m ON true
WHERE NOT EXISTS (
    SELECT FROM rumen.outcomes o WHERE o.id = asked.id AND o.hash = coalesce(m.hash, %(gone)s) AND @finished OFFSET 0)

-- name: forgotten
-- By hash alone, which covers the row's state. One that is closed or gone comes before one that is edited.
SELECT d.id FROM rumen.documents d LEFT JOIN LATERAL (SELECT hash, state FROM @memories m WHERE m.id = d.id OFFSET 0) m ON true
WHERE (%(ids)b::uuid[] IS NULL OR d.id = ANY (%(ids)b::uuid[])) AND @is_memory AND m.hash IS DISTINCT FROM d.hash
ORDER BY m.state IS NOT DISTINCT FROM 'open'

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
