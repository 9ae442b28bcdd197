-- name: remove
DELETE FROM rumen.documents WHERE id = ANY (%(ids)s) RETURNING id, kind, terms, copy_key, edited

-- name: add
INSERT INTO rumen.documents (id, kind, hash, project, created_at, text, category, source_type, session,
                             copy_key, edited, weights, terms, routine)
SELECT id, kind, hash, project, created_at, text, category, source_type, session,
       copy_key, edited, weights::sparsevec, terms::integer[], routine
FROM unnest(%(id)b::uuid[], %(kind)b::text[], %(hash)b::text[], %(project)b::text[],
            %(created_at)b::timestamptz[], %(text)b::text[], %(category)s::text[], %(source_type)s::text[],
            %(session)s::text[], %(copy_key)b::uuid[], %(edited)b::boolean[], %(weights)b::text[],
            %(terms)b::text[], %(routine)b::boolean[])
     AS new (id, kind, hash, project, created_at, text, category, source_type, session,
             copy_key, edited, weights, terms, routine)
ON CONFLICT (copy_key, project) WHERE kind = 'memory' DO NOTHING
RETURNING id

-- name: originals
-- The lock makes a withdrawal of the original wait, and so see the outcome that rests on it.
SELECT copy.id, d.id AS original
FROM unnest(%(ids)s::uuid[], %(keys)s::uuid[], %(projects)s::text[]) copy (id, key, project)
JOIN rumen.documents d ON d.copy_key = copy.key AND d.project = copy.project AND d.kind = 'memory'
FOR KEY SHARE OF d

-- name: count
INSERT INTO rumen.frequencies AS old
SELECT * FROM unnest(%(terms)s::integer[], %(deltas)s::integer[], %(projects)s::integer[])
ON CONFLICT (term) DO UPDATE
SET documents = old.documents + excluded.documents,
    project = CASE WHEN old.documents > 0 AND old.project <> excluded.project THEN 0
                   ELSE coalesce(excluded.project, old.project) END

-- name: statistics
SELECT coalesce(json_agg(term), '[]')::text AS terms, coalesce(json_agg(documents), '[]')::text AS counts,
       coalesce(json_agg(term) FILTER (WHERE project = 0), '[]')::text AS shared
FROM rumen.frequencies WHERE term = ANY (%(terms)s::integer[])

-- name: read
SELECT id, kind, hash, project, created_at, text, category, source_type, session
FROM rumen.documents WHERE id = ANY (%(ids)s) ORDER BY created_at, arrival

-- name: hashes
SELECT id, hash, routine IS TRUE AS routine FROM rumen.documents WHERE id = ANY (%(ids)s)

-- name: current
SELECT id FROM unnest(%(ids)s::uuid[], %(hashes)s::text[]) shown (id, hash)
JOIN rumen.documents d USING (id, hash)
WHERE @document_is_intact

-- name: outdated
SELECT id FROM rumen.documents d WHERE id = ANY (%(ids)s) AND NOT @document_is_intact
