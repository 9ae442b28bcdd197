-- name: remove
DELETE FROM rumen.documents WHERE id = ANY (%(ids)s) RETURNING id, space, kind, terms, copy_key, edited

-- name: add
INSERT INTO rumen.documents (id, kind, hash, project, created_at, text, category, source_type, session,
                             copy_key, edited, weights, terms, routine, space)
SELECT id, kind, hash, project, created_at, text, category, source_type, session,
       copy_key, edited, weights::sparsevec, terms::integer[], routine, space
FROM unnest(%(id)b::uuid[], %(kind)b::text[], %(hash)b::text[], %(project)b::text[],
            %(created_at)b::timestamptz[], %(text)b::text[], %(category)s::text[], %(source_type)s::text[],
            %(session)s::text[], %(copy_key)b::uuid[], %(edited)b::boolean[], %(weights)b::text[],
            %(terms)b::text[], %(routine)b::boolean[], %(space)b::text[])
     AS new (id, kind, hash, project, created_at, text, category, source_type, session,
             copy_key, edited, weights, terms, routine, space)
ON CONFLICT (copy_key, project, space) WHERE kind = 'memory' DO NOTHING
RETURNING id

-- name: originals
-- The lock makes a withdrawal of the original wait, and so see the outcome that rests on it.
SELECT copy.id, d.id AS original
FROM unnest(%(ids)s::uuid[], %(keys)s::uuid[], %(projects)s::text[], %(spaces)s::text[]) copy (id, key, project, space)
JOIN rumen.documents d ON (d.copy_key, d.project, d.space) = (copy.key, copy.project, copy.space) AND d.kind = 'memory'
FOR KEY SHARE OF d

-- name: count
INSERT INTO rumen.frequencies AS old (space, term, documents, project)
SELECT space, counted.*
FROM unnest(%(spaces)s::text[], %(terms)b::text[], %(deltas)b::text[], %(projects)b::text[]) s (space, terms, deltas, projects),
     unnest(terms::integer[], deltas::integer[], projects::integer[]) counted
ON CONFLICT (term, space) DO UPDATE
SET documents = old.documents + excluded.documents,
    project = CASE WHEN old.documents > 0 AND old.project <> excluded.project THEN 0
                   ELSE coalesce(excluded.project, old.project) END

-- name: statistics
SELECT q.space, found.* FROM unnest(%(spaces)s::text[], %(terms)b::text[]) q (space, terms), LATERAL (
    SELECT coalesce(json_agg(term), '[]')::text AS terms, coalesce(json_agg(documents), '[]')::text AS counts,
           coalesce(json_agg(term) FILTER (WHERE project = 0), '[]')::text AS shared
    FROM rumen.frequencies WHERE term = ANY (q.terms::integer[]) AND space = q.space) found

-- name: read
SELECT id, kind, hash, project, created_at, text, category, source_type, session, space
FROM rumen.documents WHERE id = ANY (%(ids)s) ORDER BY created_at, arrival

-- name: sources_in
SELECT id FROM rumen.documents
WHERE space = %(space)s AND sources IS NULL AND kind <> 'fact' AND (%(ids)s::uuid[] IS NULL OR id = ANY (%(ids)s))
ORDER BY created_at, arrival

-- name: hashes
SELECT id, hash, routine IS TRUE AS routine FROM rumen.documents WHERE id = ANY (%(ids)s)

-- name: current
SELECT id FROM unnest(%(ids)s::uuid[], %(hashes)s::text[]) shown (id, hash)
JOIN rumen.documents d USING (id, hash)
WHERE @document_is_intact

-- name: intact_versions
SELECT id, hash AS version FROM rumen.documents d WHERE id = ANY (%(ids)s) AND @document_is_intact

-- name: outdated
SELECT id FROM rumen.documents d WHERE id = ANY (%(ids)s) AND NOT @document_is_intact
