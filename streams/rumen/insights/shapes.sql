-- name: holders
SELECT id, kind, hash, project, created_at, text, category, source_type, session, d.space
FROM (SELECT space, terms::integer[], @space_is_small AS is_small
      FROM unnest(%(spaces)s::text[], %(shapes)s::text[]) q (space, terms) OFFSET 0) q,
     LATERAL (SELECT * FROM @sharing_terms d OFFSET 0) d
WHERE kind = 'memory' AND NOT routine

-- name: unshaped
SELECT id, kind, hash, project, created_at, text, category, source_type, session, space FROM rumen.documents
WHERE routine IS NULL AND kind = 'memory' ORDER BY arrival LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED

-- name: any_unshaped
SELECT EXISTS (SELECT FROM rumen.documents WHERE routine IS NULL AND kind = 'memory')

-- name: add_shapes
UPDATE rumen.documents d SET terms = d.terms || new.shapes::integer[], routine = new.routine
FROM unnest(%(ids)s::uuid[], %(shapes)s::text[], %(routine)s::boolean[]) new (id, shapes, routine)
WHERE d.id = new.id

-- name: mark_routine
-- A row that is locked is about to be replaced, and will be read afresh.
UPDATE rumen.documents SET routine = true WHERE id IN (
    SELECT id FROM rumen.documents WHERE id = ANY (%(ids)s) AND kind = 'memory' FOR NO KEY UPDATE SKIP LOCKED)
