-- fragment: shown_memories
-- From the store itself, so that a memory can be read before a worker has indexed it.
(SELECT id, content, project, created_at, source_type, category,
        (SELECT reason FROM rumen.outcomes o
         WHERE (o.id, o.stage, o.hash, o.outcome) = (held.id, 'extract', held.hash, 'skipped')) AS skipped
 FROM @memories held
 WHERE space = @space AND state IN ('open', 'early') AND project <> ALL (@private_projects) AND content IS NOT NULL
   AND NOT @outlives_a_source)

-- name: memory
SELECT * FROM @shown_memories m WHERE id = %(id)s

-- name: memories
-- The store's own rows are put in order first, which its index can do, and are checked only until the page is full.
SELECT m.* FROM (
    SELECT id, created_at FROM rumen.memories()
    WHERE space = @space AND closed IS NULL AND (%(project)s::text IS NULL OR project = %(project)s)
      AND (%(at)s::timestamptz IS NULL OR (created_at, id) < (%(at)s, %(id)s::uuid))
      AND (NOT %(only_skipped)s OR id IN (SELECT id FROM rumen.outcomes WHERE (stage, outcome) = ('extract', 'skipped')))
    ORDER BY created_at DESC, id DESC @read_from_the_top) listed,
    LATERAL (SELECT * FROM @shown_memories shown WHERE id = listed.id OFFSET 0) m
WHERE m.source_type IS DISTINCT FROM 'quoted_lesson' AND (NOT %(only_skipped)s OR skipped IS NOT NULL)
ORDER BY listed.created_at DESC, listed.id DESC LIMIT %(limit)s
