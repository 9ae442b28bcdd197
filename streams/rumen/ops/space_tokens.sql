-- name: create
INSERT INTO rumen.tokens (id, hash, space, read_only) VALUES (%(id)s, %(hash)s, %(space)s, %(read_only)s)
RETURNING id, space, read_only, created_at

-- name: find
SELECT id, space, read_only, created_at FROM rumen.tokens WHERE hash = %(hash)s

-- name: listed
SELECT id, space, read_only, created_at FROM rumen.tokens
WHERE %(space)s::text IS NULL OR space = %(space)s ORDER BY created_at

-- name: revoke
DELETE FROM rumen.tokens WHERE id = %(id)s
