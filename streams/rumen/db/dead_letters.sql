-- name: add
INSERT INTO rumen.dead_letters (id, feed, stage, reason) VALUES (%(id)s, %(feed)s, %(stage)s, %(reason)s)
ON CONFLICT (id, coalesce(feed, '')) DO UPDATE SET reason = excluded.reason, at = now()

-- name: read
SELECT id, feed, stage, reason FROM rumen.dead_letters
WHERE %(ids)s::uuid[] IS NULL OR id = ANY (%(ids)s) ORDER BY at

-- name: remove
DELETE FROM rumen.dead_letters WHERE id = ANY (%(ids)b::uuid[]) AND feed = %(feed)s

-- name: failures
SELECT id, stage, feed, reason FROM (
    SELECT id, stage, feed, reason, at FROM rumen.dead_letters
    UNION ALL
    SELECT key, pass, NULL, reason, created_at FROM rumen.tasks WHERE state = 'failed') failures
ORDER BY at

-- name: retry
WITH letters AS (DELETE FROM rumen.dead_letters WHERE id = ANY (%(ids)s))
UPDATE rumen.tasks SET state = 'queued', attempts = 0, reason = '', live = false
WHERE state = 'failed' AND key = ANY (%(ids)s)
