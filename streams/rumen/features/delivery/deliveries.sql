-- fragment: is_next
-- Over a delivery `d`: it is not held or given up, and nor is an earlier one of its subject still being tried.
(NOT d.held AND NOT EXISTS (SELECT FROM rumen.dead_letters WHERE id = d.id) AND NOT EXISTS (
    SELECT FROM rumen.deliveries earlier
    WHERE (subject, webhook) = (d.subject, d.webhook) AND revision < d.revision
      AND NOT EXISTS (SELECT FROM rumen.dead_letters WHERE id = earlier.id) OFFSET 0))

-- fragment: release_at
-- When the held deliveries of the webhook `w` go out. NULL if there are none.
(SELECT least(max(at) + %(quiet)s, min(at) + %(longest_hold)s) FROM rumen.deliveries WHERE webhook = w.id AND held)

-- fragment: is_stopped
EXISTS (SELECT FROM rumen.dead_letters WHERE id = w.id)

-- name: lock_in_spaces
SELECT id FROM rumen.webhooks WHERE space = ANY (%(spaces)s::text[]) ORDER BY id FOR NO KEY UPDATE

-- name: lock
SELECT id FROM rumen.webhooks WHERE %(id)s::uuid IS NULL OR id = %(id)s ORDER BY id FOR NO KEY UPDATE

-- name: add
-- A live event does not wait for a backfill, and takes its subject's earlier events with it.
WITH event AS (SELECT * FROM rumen.events WHERE id = ANY (%(events)s::uuid[])),
released AS (
    UPDATE rumen.deliveries SET held = false WHERE held AND subject = ANY (ARRAY(SELECT subject FROM event WHERE live)))
INSERT INTO rumen.deliveries (webhook, event, revision, type, subject, space, at, held)
SELECT w.id, e.id, revision, type, subject, space, at, NOT live FROM event e JOIN rumen.webhooks w USING (space)
WHERE w.id = ANY (%(webhooks)s::uuid[])

-- name: outlook
SELECT problem, greatest(paused_until, due_at) AS due_at FROM rumen.webhooks w, LATERAL (
    SELECT least(@release_at, (
        SELECT due_at FROM (SELECT * FROM rumen.deliveries WHERE webhook = w.id AND NOT held ORDER BY due_at OFFSET 0) d
        WHERE @is_next LIMIT 1)) AS due_at OFFSET 0) next
WHERE w.id = %(id)s AND due_at IS NOT NULL AND NOT @is_stopped

-- name: ripe
SELECT d.id, event, revision, type, subject, d.space, at, format
FROM (SELECT id, format FROM rumen.webhooks w WHERE id = %(id)s AND @release_at <= now() OFFSET 0) w
JOIN rumen.deliveries d ON webhook = w.id AND held
ORDER BY revision

-- name: dismissed
SELECT id FROM rumen.deliveries d WHERE id = ANY (%(ids)s) AND @is_unwanted

-- fragment: is_unwanted
-- Over a delivery `d`. A withdrawal is always sent, since the receiver may hold the text.
CASE WHEN d.type = 'rumen.insight.withdrawn' THEN false
     ELSE (SELECT @is_dismissed FROM (
         SELECT coalesce((SELECT pattern_id FROM rumen.questions WHERE id = d.subject), d.subject) AS id) i) END

-- name: release
UPDATE rumen.deliveries SET held = false WHERE id = ANY (%(ids)s)

-- name: fold
WITH gone AS (DELETE FROM rumen.deliveries WHERE id = ANY (%(ids)s) RETURNING *)
INSERT INTO rumen.deliveries (webhook, event, revision, type, subject, space, at, held, folded)
SELECT webhook, gen_random_uuid(), max(revision), 'rumen.summary', gen_random_uuid(), space, max(at), false,
       %(folded)s::jsonb
FROM gone GROUP BY webhook, space

-- name: next
SELECT d.id, event, revision, type, subject, d.space, at, folded, attempts, at < now() - %(give_up_after)s AS is_last_try,
       @is_unwanted AS dismissed, format, url, secret, failures
FROM rumen.webhooks w, LATERAL (
    SELECT * FROM rumen.deliveries d WHERE webhook = w.id AND due_at <= now() AND @is_next ORDER BY revision LIMIT 1) d
WHERE w.id = %(id)s AND paused_until <= now() AND NOT @is_stopped

-- name: drop
DELETE FROM rumen.deliveries WHERE id = ANY (%(ids)s)

-- name: recovered
UPDATE rumen.webhooks SET failures = 0, problem = NULL WHERE id = %(id)s

-- name: failed
WITH paused AS (
    UPDATE rumen.webhooks
    SET failures = failures + 1, problem = %(problem)s, paused_until = now() + make_interval(secs => %(pause)s)
    WHERE id = %(webhook)s)
UPDATE rumen.deliveries SET attempts = attempts + 1, due_at = now() + make_interval(secs => %(wait)s) WHERE id = %(id)s

-- name: prune
-- A receiver that never comes back must not fill the store.
WITH letters AS (
    DELETE FROM rumen.dead_letters WHERE id IN (
        SELECT id FROM rumen.deliveries WHERE at < now() - interval '30 days' ORDER BY id LIMIT %(limit)s))
DELETE FROM rumen.deliveries WHERE id IN (
    SELECT id FROM rumen.deliveries WHERE at < now() - interval '30 days' ORDER BY id LIMIT %(limit)s)
