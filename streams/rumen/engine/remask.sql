-- name: texts
-- Of memories, sessions and notes. Every other document comes from these or from an episode.
SELECT id, text FROM rumen.documents
WHERE (%(after)s::uuid IS NULL OR id > %(after)s) AND kind NOT IN ('turn', 'fact') AND sources IS NULL
ORDER BY id LIMIT %(limit)s

-- name: finish
INSERT INTO rumen.duties (name, due_at) VALUES (%(name)s, 'infinity')
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at
