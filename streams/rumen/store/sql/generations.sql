-- name: next
SELECT embedder, blocked, (SELECT count(*) FROM rumen.documents WHERE arrival > through) AS left
FROM rumen.next_generation

-- name: embedders
SELECT coalesce(embedder, 'none') AS in_use, (SELECT embedder FROM rumen.next_generation) AS coming
FROM rumen.installation

-- name: abandon
WITH abandoned AS (DELETE FROM rumen.next_generation WHERE embedder <> %(embedder)s RETURNING true)
UPDATE rumen.installation SET vectors_retired_at = now() WHERE EXISTS (SELECT FROM abandoned)

-- name: begin
INSERT INTO rumen.next_generation (embedder)
SELECT %(embedder)s FROM rumen.installation WHERE embedder IS DISTINCT FROM %(embedder)s FOR SHARE
ON CONFLICT (single) DO UPDATE SET blocked = NULL

-- name: claim
-- One worker builds, so that nothing is paid for twice.
UPDATE rumen.next_generation g SET builder = %(worker)s
WHERE builder = %(worker)s OR NOT EXISTS (SELECT FROM @running_workers w WHERE w.id = g.builder)
RETURNING embedder, through

-- name: documents_after
SELECT id, arrival FROM rumen.documents WHERE arrival > %(through)s ORDER BY arrival LIMIT %(limit)s

-- name: advance
WITH reworded AS (
    UPDATE rumen.outcomes SET reason = %(reason)s
    WHERE (id, stage) IN (
        SELECT id, stage FROM rumen.outcomes
        WHERE id = ANY (%(embedded)s) AND stage = 'index' AND outcome = 'done' FOR UPDATE SKIP LOCKED))
UPDATE rumen.next_generation SET through = %(through)s, blocked = NULL
WHERE embedder = %(embedder)s AND builder = %(worker)s

-- name: block
UPDATE rumen.next_generation SET blocked = %(reason)s

-- name: switch
WITH built AS (
    DELETE FROM rumen.next_generation WHERE embedder = %(embedder)s AND builder = %(worker)s RETURNING embedder)
UPDATE rumen.installation SET embedder = built.embedder, vectors_retired_at = now() FROM built

-- name: claim_retired
-- Queries that began before the switch have had time to end.
UPDATE rumen.installation SET vectors_retired_at = NULL WHERE vectors_retired_at < now() - interval '10 seconds'
RETURNING true

-- name: empty
-- Whoever comes after waits behind this lock, so it gives up soon.
SET LOCAL lock_timeout = '200ms'; TRUNCATE rumen.vectors RESTRICT
