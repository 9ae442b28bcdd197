-- name: read
SELECT key, reply FROM rumen.replies WHERE key = ANY (%(keys)s)

-- name: keep
INSERT INTO rumen.replies (key, sources, reply) VALUES (%(key)s, %(sources)s, %(reply)s)
ON CONFLICT (key) DO UPDATE SET reply = excluded.reply, at = now()

-- name: drop
DELETE FROM rumen.replies WHERE sources && %(ids)s
