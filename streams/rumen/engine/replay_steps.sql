-- name: add
INSERT INTO rumen.replay_steps (id, run, stage, name, ids, shared, embedder)
VALUES (%(id)s, %(run)s, %(stage)s, %(name)s, %(ids)b::uuid[], %(shared)s, %(embedder)s)

-- name: due
SELECT id, run, stage, name, ids, shared, embedder, started FROM rumen.replay_steps
WHERE run = %(run)s AND result IS NULL AND shared = %(shared)s AND NOT (shared AND started)
  AND stage = (SELECT min(stage) FROM rumen.replay_steps WHERE run = %(run)s AND result IS NULL)
ORDER BY position LIMIT %(limit)s FOR UPDATE SKIP LOCKED

-- name: unfinished
SELECT id, run, stage, name, ids, shared, embedder, started FROM rumen.replay_steps WHERE id = %(id)s AND result IS NULL

-- name: start
UPDATE rumen.replay_steps SET started = true WHERE id = ANY (%(ids)s)

-- name: send_again
UPDATE rumen.replay_steps SET started = false WHERE id IN (
    SELECT id FROM rumen.replay_steps WHERE shared AND started AND result IS NULL FOR UPDATE SKIP LOCKED)

-- name: finish
UPDATE rumen.replay_steps SET result = %(result)s::jsonb WHERE id = %(id)s AND result IS NULL

-- name: progress
SELECT run, sum(greatest(cardinality(ids), 1)) AS left,
       (SELECT min(reason) FROM rumen.queue q WHERE parked AND (
            (kind = 'replay' AND q.id = run) OR (kind = 'generation' AND waits_for_index))) AS blocked
FROM (SELECT run, ids, bool_or(embedder IS NOT NULL AND started) OVER (PARTITION BY run) AS waits_for_index
      FROM rumen.replay_steps WHERE result IS NULL) steps
GROUP BY run, waits_for_index

-- name: take_results
WITH taken AS (DELETE FROM rumen.replay_steps WHERE run = %(run)s RETURNING name, result, position)
SELECT name, result FROM taken ORDER BY position
