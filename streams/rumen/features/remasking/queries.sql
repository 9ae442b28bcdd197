-- name: texts
SELECT id, text FROM rumen.documents
WHERE (%(after)s::uuid IS NULL OR id > %(after)s) AND kind NOT IN ('turn', 'fact') AND sources IS NULL
ORDER BY id LIMIT %(limit)s

-- name: unstamp_notes
UPDATE rumen.notes SET stamp = ''
WHERE id IN (SELECT session::uuid FROM rumen.documents WHERE id = ANY (%(ids)s) AND kind = 'note')
RETURNING vault_id

-- name: episodes
SELECT id, project, fingerprint, messages FROM rumen.episodes
WHERE (%(after)s::uuid IS NULL OR id > %(after)s) AND messages IS NOT NULL
ORDER BY id LIMIT %(limit)s

-- name: rewrite_episode
-- One that was forgotten in the meantime stays so.
UPDATE rumen.episodes SET project = %(project)s, fingerprint = %(fingerprint)s, messages = %(messages)s::jsonb
WHERE id = %(id)s AND messages IS NOT NULL

-- name: finish
INSERT INTO rumen.duties (name, due_at) VALUES (%(name)s, 'infinity')
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at
