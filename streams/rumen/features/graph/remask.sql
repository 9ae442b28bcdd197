-- name: episodes
SELECT id, project, fingerprint, messages FROM rumen.episodes
WHERE (%(after)s::uuid IS NULL OR id > %(after)s) AND messages IS NOT NULL
ORDER BY id LIMIT %(limit)s

-- name: rewrite_episode
UPDATE rumen.episodes SET project = %(project)s, fingerprint = %(fingerprint)s, messages = %(messages)s::jsonb
WHERE id = %(id)s
