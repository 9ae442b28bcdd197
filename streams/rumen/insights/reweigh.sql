-- fragment: weighed_documents
SELECT id, kind, hash, project, created_at, text, category, source_type, session, space, terms,
       sparsevec_send(weights) AS weights
FROM rumen.documents

-- name: page
@weighed_documents
WHERE %(after)s::uuid IS NULL OR id > %(after)s ORDER BY id LIMIT %(limit)s

-- name: lock
-- Waiting for a row could deadlock with a writer, so one that is busy is left for the next run.
@weighed_documents
WHERE id = ANY (%(ids)s) FOR NO KEY UPDATE SKIP LOCKED

-- name: rewrite
UPDATE rumen.documents d SET weights = new.weights::sparsevec, terms = new.terms::integer[]
FROM unnest(%(ids)s::uuid[], %(weights)s::text[], %(terms)s::text[]) new (id, weights, terms)
WHERE d.id = new.id
