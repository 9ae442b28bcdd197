-- name: put
INSERT INTO rumen.queue AS old (kind, id, reason, parked, due_at)
SELECT %(kind)s, unnest(%(ids)s::uuid[]), %(reason)s, %(parked)s,
       coalesce(%(at)s::timestamptz, now() + make_interval(secs => %(seconds)s))
ON CONFLICT (id, kind) DO UPDATE
SET reason = excluded.reason, parked = excluded.parked, due_at = excluded.due_at, again = true,
    since = CASE WHEN old.parked AND excluded.parked THEN old.since ELSE excluded.since END

-- name: drop
DELETE FROM rumen.queue WHERE kind = %(kind)s AND id = ANY (%(ids)s)

-- name: read
SELECT id, kind, reason FROM rumen.queue WHERE id = ANY (%(ids)s)
UNION ALL
SELECT DISTINCT memory_id, 'doctrine', @awaits_scan FROM rumen.cluster_marks WHERE memory_id = ANY (%(ids)s)

-- name: waiting
SELECT id FROM rumen.queue WHERE kind = %(kind)s AND NOT parked

-- name: due_kinds
SELECT wanted.kind FROM unnest(%(kinds)s::text[], %(needs)s::text[]) wanted (kind, needs), LATERAL (
    SELECT FROM rumen.queue
    WHERE (needs IS NULL OR needs = ANY ((SELECT writes FROM rumen.installation)::text[]))
      AND kind = wanted.kind AND due_at <= now() AND @lease_is_free
    ORDER BY due_at LIMIT 1) due

-- fragment: is_claimable
kind = %(kind)s AND due_at <= now() AND @lease_is_free AND id <> ALL (%(busy)s::uuid[])

-- name: claim
WITH oldest AS (
    SELECT id FROM rumen.queue WHERE NOT %(newest_first)s AND @is_claimable
    ORDER BY due_at, since LIMIT %(limit)s FOR UPDATE SKIP LOCKED),
newest AS (
    SELECT id FROM rumen.queue WHERE %(newest_first)s AND @is_claimable
    ORDER BY due_at DESC LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
UPDATE rumen.queue SET worker = %(worker)s, again = false
WHERE kind = %(kind)s AND id = ANY (ARRAY(TABLE oldest UNION ALL TABLE newest)) RETURNING id

-- name: finish
-- A row that is locked is being queued again or dropped. If it stays, this worker claims it again when it is due.
WITH mine AS (
    SELECT id, again FROM rumen.queue
    WHERE kind = %(kind)s AND id = ANY (%(ids)s) AND worker = %(worker)s FOR UPDATE SKIP LOCKED),
done AS (DELETE FROM rumen.queue WHERE kind = %(kind)s AND id IN (SELECT id FROM mine WHERE NOT again))
UPDATE rumen.queue SET worker = NULL WHERE kind = %(kind)s AND id IN (SELECT id FROM mine WHERE again) RETURNING parked

-- name: wake_parked
UPDATE rumen.queue SET due_at = now()
WHERE (id, kind) IN (SELECT id, kind FROM rumen.queue WHERE parked AND due_at > now() FOR UPDATE SKIP LOCKED)
