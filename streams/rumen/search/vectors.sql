-- name: in_use
SELECT embedder FROM rumen.installation

-- name: start_with
UPDATE rumen.installation SET embedder = %(embedder)s
WHERE embedder IS NULL OR NOT EXISTS (SELECT FROM rumen.documents)
RETURNING true

-- name: is_built
SELECT embedder IS NOT NULL AND EXISTS (SELECT FROM rumen.documents) FROM rumen.installation

-- name: add
INSERT INTO @{vectors} (id, arrival, created_at, kind, space, project, embedding)
SELECT d.id, d.arrival, d.created_at, d.kind, d.space, d.project, new.embedding::halfvec
FROM unnest(%(ids)b::uuid[], %(hashes)b::text[], %(vectors)b::text[]) new (id, hash, embedding)
JOIN rumen.documents d USING (id, hash)
@{row_lock}
ON CONFLICT DO NOTHING

-- name: present
SELECT id FROM @{vectors} WHERE id = ANY (%(ids)s)

-- fragment: reusable
-- The store's own OpenAI vectors that still fit their documents.
SELECT d.id, d.arrival, d.created_at, d.kind, d.space, d.project, l2_normalize(m.embedding)::halfvec AS embedding
FROM rumen.documents d JOIN @memories m USING (id, hash)
WHERE m.id = ANY (%(ids)s) AND d.id = ANY (%(ids)s) AND NOT d.edited
  AND vector_dims(m.embedding) = 1536 AND vector_norm(m.embedding) > 0
  AND coalesce(m.metadata ->> 'embedding_model', %(space)s) = %(space)s

-- name: reuse_stored
INSERT INTO @{vectors} (id, arrival, created_at, kind, space, project, embedding)
@reusable
@{row_lock}
ON CONFLICT DO NOTHING

-- name: reusable_ids
SELECT id FROM (@reusable) reusable

-- name: make_trial
CREATE TEMPORARY TABLE trial_vectors (LIKE @{vectors} INCLUDING ALL)

-- name: add_pieces
INSERT INTO rumen.piece_vectors (id, start, created_at, kind, space, project, embedding)
SELECT d.id, new.start, d.created_at, d.kind, d.space, d.project, new.embedding::halfvec
FROM rumen.documents d, unnest(%(starts)s::integer[], %(vectors)b::text[]) new (start, embedding)
WHERE (d.id, d.hash) = (%(id)s, %(hash)s)
FOR KEY SHARE OF d
ON CONFLICT DO NOTHING

-- name: copy_embedders
CREATE TEMPORARY TABLE trial_embedders (LIKE rumen.embedders INCLUDING ALL);
INSERT INTO trial_embedders TABLE rumen.embedders

-- name: register
INSERT INTO rumen.embedders (name) VALUES (%(embedder)s) ON CONFLICT DO NOTHING RETURNING true

-- name: registered
SELECT name FROM rumen.embedders

-- name: make_table
CREATE TABLE @{table} (LIKE rumen.vectors_openai INCLUDING ALL);
ALTER TABLE @{table} ALTER embedding TYPE halfvec(@{width});
ALTER TABLE @{table} ALTER embedding SET STORAGE MAIN

-- name: join_index
ALTER TABLE @{vectors} ADD FOREIGN KEY (id) REFERENCES rumen.documents ON DELETE CASCADE;
CREATE TRIGGER written AFTER INSERT ON @{vectors} EXECUTE FUNCTION rumen.count_index_write()
