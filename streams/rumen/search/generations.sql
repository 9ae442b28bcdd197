-- name: next
SELECT embedder, (SELECT reason FROM rumen.queue WHERE kind = 'generation' AND parked) AS blocked,
       (SELECT count(*) FROM rumen.documents WHERE arrival > through) AS left
FROM rumen.next_generation

-- name: embedders
SELECT coalesce(embedder, 'none') AS in_use, (SELECT embedder FROM rumen.next_generation) AS coming
FROM rumen.installation

-- name: abandon
DELETE FROM rumen.next_generation WHERE embedder <> %(embedder)s RETURNING true

-- name: begin
INSERT INTO rumen.next_generation (embedder)
SELECT %(embedder)s FROM rumen.installation WHERE embedder IS DISTINCT FROM %(embedder)s FOR SHARE
ON CONFLICT (single) DO NOTHING

-- name: position
SELECT embedder, through FROM rumen.next_generation

-- name: documents_after
SELECT id, arrival FROM rumen.documents WHERE arrival > %(through)s ORDER BY arrival LIMIT %(limit)s

-- name: advance
WITH reworded AS (
    UPDATE rumen.outcomes SET reason = %(reason)s
    WHERE (id, stage) IN (
        SELECT id, stage FROM rumen.outcomes
        WHERE id = ANY (%(embedded)s) AND stage = 'index' AND outcome = 'done' FOR UPDATE SKIP LOCKED))
UPDATE rumen.next_generation SET through = %(through)s WHERE embedder = %(embedder)s AND through = %(after)s

-- name: switch
WITH built AS (DELETE FROM rumen.next_generation WHERE embedder = %(embedder)s AND through = %(after)s RETURNING embedder)
UPDATE rumen.installation SET embedder = built.embedder FROM built

-- name: empty
-- Whoever comes after waits behind this lock, so it gives up soon.
SET LOCAL lock_timeout = '200ms'; TRUNCATE @{vectors} RESTRICT
