-- fragment: sampled
-- Ids are as good as random.
SELECT id FROM rumen.documents WHERE kind = ANY (%(kinds)s) ORDER BY id LIMIT %(limit)s

-- name: read
SELECT probed, stretch, sampled FROM @{embedders} WHERE name = %(embedder)s AND probed IS NOT NULL

-- name: note_probes
INSERT INTO @{embedders} AS old (name, probed, stretch) VALUES (%(embedder)s, %(probed)s, %(probed)s)
ON CONFLICT (name) DO UPDATE SET probed = excluded.probed, stretch = excluded.stretch
WHERE old.probed IS NULL

-- name: sample_ids
@sampled

-- name: count
SELECT count(*) AS documents, count(v.id) AS vectors FROM (@sampled) d LEFT JOIN @{vectors} v USING (id)

-- name: sample
SELECT halfvec_send(embedding) FROM (@sampled) d JOIN @{vectors} v USING (id) ORDER BY id

-- name: note
UPDATE @{embedders} SET stretch = %(stretch)s, sampled = %(sampled)s WHERE name = %(embedder)s
