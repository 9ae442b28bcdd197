-- name: add
INSERT INTO rumen.dead_letters (id, feed, stage, reason) VALUES (%(id)s, %(feed)s, %(stage)s, %(reason)s)
ON CONFLICT (id) DO UPDATE SET reason = excluded.reason, at = now()

-- name: read
SELECT id, feed, stage, reason FROM rumen.dead_letters
WHERE %(ids)s::uuid[] IS NULL OR id = ANY (%(ids)s) ORDER BY at

-- name: remove
DELETE FROM rumen.dead_letters WHERE id = ANY (%(ids)b::uuid[])
