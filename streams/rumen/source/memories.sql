-- The slots depend on which columns the store has. memories.py fills them in.

-- name: active_twin
-- The project's own, if it has one.
SELECT m.id, m.project, @{privacy_tags} AS privacy_tags
FROM @{written} m
WHERE m.is_active AND @{content_hash} = md5(%(content)s::text) AND @{space} = @space
ORDER BY m.project <> %(project)s
LIMIT 1

-- name: to_supersede
SELECT m.id, m.project, m.superseded_by, @{privacy_tags} AS privacy_tags FROM @{written} m
WHERE m.id = %(id)s AND @{space} = @space

-- name: retire
UPDATE @{written} SET is_active = false, updated_at = now()
WHERE id = %(id)s AND is_active AND NOT archived AND superseded_by IS NULL
RETURNING id

-- name: link_successor
UPDATE @{written} SET superseded_by = %(successor)s WHERE id = %(id)s

-- name: export_in_utc
SET LOCAL timezone = 'UTC'

-- name: export
SELECT row_to_json(line)::text
FROM (
    SELECT @{columns}@{named_space}
    FROM (SELECT item.* FROM @absent_columns, LATERAL (SELECT @{columns}, space FROM @{exported}) item) held
    WHERE held.space = @space AND (%(project)s::text IS NULL OR project = %(project)s) AND NOT @{outlives_a_source}
      AND (%(since)s::timestamptz IS NULL OR created_at >= %(since)s)
    ORDER BY created_at, id
) line

-- name: with_owners_rows
-- Rumen's own table, and in its shape the mapped table's rows that count.
(SELECT * FROM rumen.own_memories
 UNION ALL
 SELECT m.id, content, NULL, CASE source_type WHEN 'memory' THEN 'fact' ELSE source_type END, NULL, project, space,
        jsonb_build_object('source_key', k.key), true, false, NULL, created_at, created_at, NULL, NULL, '{}', NULL
 FROM rumen.source_keys k, LATERAL (SELECT * FROM rumen.memories() m WHERE m.id = k.id OFFSET 0) m
 WHERE closed IS NULL) stored

-- name: create_incoming
-- Borrows the store's types, wherever its pgvector is installed, and ends with the transaction.
CREATE TEMP TABLE incoming ON COMMIT DROP AS
SELECT 0 AS position, @{columns}, ''::text AS space FROM @{written} WITH NO DATA

-- name: copy_incoming
COPY incoming (position, @{columns}, space) FROM STDIN

-- name: analyze_incoming
-- A temporary table has no statistics, and without them the planner scans the whole store for each chunk.
ANALYZE incoming (id, is_active)

-- name: retire_stored
-- A line may take a stored memory out of use, and never brings one back. Its successor is linked at the end.
UPDATE @{written} m
SET is_active = false, archived = m.archived OR i.archived, updated_at = coalesce(i.updated_at, now())
FROM (SELECT DISTINCT ON (id) * FROM incoming WHERE NOT is_active ORDER BY id, archived DESC, position) i
WHERE m.id = i.id AND m.content = i.content AND (m.is_active OR i.archived AND NOT m.archived)
RETURNING i.position

-- name: tag_stored
-- Tags are added, and never removed.
UPDATE @{written} m
SET privacy_tags = m.privacy_tags || ARRAY(SELECT unnest(i.tags) EXCEPT SELECT unnest(m.privacy_tags) ORDER BY 1)
FROM (SELECT id, content, max(position) AS position, array_agg(tag) AS tags
      FROM incoming, unnest(privacy_tags) tag GROUP BY id, content) i
WHERE m.id = i.id AND m.content = i.content AND NOT m.privacy_tags @> i.tags
RETURNING i.position

-- name: insert_incoming
-- Text that was forgotten stays so in its project under any id, unless the line was written after the forgetting.
-- Undated lines are a microsecond apart, which keeps the file's order.
WITH candidates AS (
    SELECT DISTINCT ON (i.id) i.*, md5(i.content) AS hash
    FROM incoming i
    WHERE NOT EXISTS (SELECT FROM @{written} m WHERE m.id = i.id)
    ORDER BY i.id, i.position
), unseen AS (
    SELECT c.*, row_number() OVER (PARTITION BY c.hash, c.space, c.project, c.is_active ORDER BY c.position) AS occurrence
    FROM candidates c
    WHERE NOT EXISTS (
        SELECT FROM @{written} m
        WHERE c.is_active AND m.is_active AND @{content_hash} = c.hash AND (m.project, @{space}) = (c.project, c.space)
    ) AND NOT EXISTS (
        SELECT FROM @{written} m
        WHERE c.is_active AND NOT m.is_active AND @{content_hash} = c.hash AND (m.project, @{space}) = (c.project, c.space)
          AND m.updated_at >= coalesce(c.created_at, '-infinity')
          AND (m.id, c.id) NOT IN (SELECT id, superseded_by FROM incoming WHERE superseded_by IS NOT NULL)
    )
)
INSERT INTO @{written} (@{given_columns}, embedding, created_at, updated_at)
SELECT @{given_columns}, embedding, dated.at, coalesce(updated_at, dated.at)
FROM unseen, LATERAL (SELECT coalesce(created_at, now() + position * interval '1 microsecond') AS at) dated
WHERE occurrence = 1 OR NOT is_active
-- Workers get the rows in this order, and relate them best when the oldest comes first.
ORDER BY dated.at, position
ON CONFLICT DO NOTHING
RETURNING id

-- name: record_copies
-- A project cannot hold a second active copy of a text, but `rumen why` and `rumen related` know its id.
INSERT INTO rumen.outcomes (id, stage, feed, hash, outcome, reason, about, space)
SELECT i.id, 'extract', 'memory_items', 'gone', 'skipped', 'not imported: a copy of ' || left(m.id::text, 8), m.id, i.space
FROM incoming i
JOIN @{written} m ON m.is_active AND @{content_hash} = md5(i.content) AND (m.project, @{space}) = (i.project, i.space)
WHERE i.is_active AND NOT EXISTS (SELECT FROM @{written} own WHERE own.id = i.id)
ON CONFLICT DO NOTHING

-- name: explain_incoming
-- What the store holds in place of each line, whether it holds that with no privacy tag, and which fields differ.
WITH lines AS MATERIALIZED (
    SELECT i.position, i.is_active, i.space, i.project, md5(i.content) AS hash, @{content_hash} AS stored_hash,
           m.is_active AND cardinality(@{privacy_tags}) = 0 AS is_public,
           array_remove(ARRAY[
               CASE WHEN m.content <> i.content THEN 'content' END,
               CASE WHEN m.project <> i.project THEN 'project' END,
               CASE WHEN m.category IS DISTINCT FROM i.category THEN 'category' END,
               CASE WHEN m.source_type <> i.source_type THEN 'source_type' END,
               CASE WHEN m.metadata <> i.metadata THEN 'metadata' END,
               CASE WHEN m.created_at <> i.created_at THEN 'created_at' END,
               CASE WHEN m.superseded_by <> i.superseded_by THEN 'superseded_by' END], NULL) AS differing
    FROM incoming i
    LEFT JOIN @{written} m ON m.id = i.id
), unmatched AS (
    SELECT hash FROM lines WHERE stored_hash IS NULL AND is_active
), twins AS (
    SELECT @{content_hash} AS hash, m.project, @{space} AS space, bool_or(cardinality(@{privacy_tags}) = 0) AS is_public
    FROM @{written} m
    WHERE m.is_active AND @{content_hash} IN (SELECT hash FROM unmatched)
    GROUP BY 1, 2, 3
)
SELECT l.position, l.differing,
       CASE
           WHEN l.stored_hash = l.hash THEN 'present'
           WHEN l.stored_hash IS NOT NULL THEN 'changed'
           WHEN twins.hash IS NOT NULL THEN 'copies'
           WHEN (l.hash, l.project, l.space) IN (
               SELECT @{content_hash}, m.project, @{space} FROM @{written} m WHERE NOT m.is_active) THEN 'forgotten'
           WHEN (l.hash, l.space) IN (SELECT hash, space FROM twins) THEN 'elsewhere'
       END AS outcome,
       coalesce(l.is_public, twins.is_public, false) AS is_public
FROM lines l
LEFT JOIN twins ON (twins.hash, twins.project, twins.space) = (l.hash, l.project, l.space) AND l.is_active

-- name: link_superseded
-- Returns how many of the successors the store lacks.
WITH links AS (
    SELECT link.id, successor.id AS successor
    FROM unnest(%(ids)s::uuid[], %(successors)s::uuid[]) AS link (id, successor)
    LEFT JOIN @memories successor
      ON successor.id = link.successor AND successor.space = (SELECT space FROM @memories m WHERE id = link.id)
), linked AS (
    UPDATE @{written} m
    SET superseded_by = links.successor
    FROM links
    WHERE m.id = links.id AND links.successor IS NOT NULL AND m.superseded_by IS NULL AND NOT m.is_active
)
SELECT count(*) FROM links WHERE successor IS NULL

-- name: outlives_a_source
@outlives_a_source

-- name: has_borrowings
SELECT to_regclass('rumen.borrowings') IS NOT NULL
