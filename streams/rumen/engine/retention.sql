-- name: outcomes_of_deleted_rows
-- Kept as long as the topics that may still name the row.
DELETE FROM rumen.outcomes o WHERE (id, stage) IN (
    SELECT id, stage FROM rumen.outcomes WHERE hash = 'gone' AND at < now() - interval '30 days'
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
RETURNING id, NOT EXISTS (SELECT FROM rumen.outcomes other WHERE other.id = o.id AND other.hash <> 'gone')
          AND NOT EXISTS (SELECT FROM @memories m WHERE m.id = o.id) AS expired

-- name: marks_of_erased_rows
DELETE FROM rumen.erased WHERE mark IN (SELECT mark FROM rumen.erased WHERE at < now() - interval '30 days' LIMIT %(limit)s)

-- name: rules_of_removed_documents
DELETE FROM rumen.judged WHERE id IN (
    SELECT id FROM rumen.judged j WHERE @in_blocks AND NOT EXISTS (SELECT FROM rumen.documents d WHERE d.id = j.id OFFSET 0)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: rules_of_removed_results
DELETE FROM rumen.asked_again a
WHERE @in_blocks AND NOT EXISTS (SELECT FROM rumen.passages WHERE id = a.id OFFSET 0)
  AND NOT EXISTS (SELECT FROM rumen.doctrines WHERE id = a.id OFFSET 0)

-- name: unused_terms
DELETE FROM rumen.frequencies WHERE (term, space) IN (
    SELECT term, space FROM rumen.frequencies WHERE @in_blocks AND documents = 0 LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: dead_letters
-- The sweep then tries the row once more, if it is still there and still unhandled.
DELETE FROM rumen.dead_letters WHERE id IN (
    SELECT id FROM rumen.dead_letters WHERE at < now() - interval '30 days' LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: ledger_days
-- The counter of calls must not fall.
WITH spend AS (DELETE FROM rumen.spend WHERE day < @today - interval '400 days' RETURNING pass, calls),
counted AS (INSERT INTO rumen.tallies (name, label, amount) SELECT 'calls', pass, calls FROM spend)
DELETE FROM rumen.ledger WHERE day < @today - interval '400 days'

-- name: finished_replays
-- Those whose command did not stay to read the results.
DELETE FROM rumen.replay_steps
WHERE created_at < now() - interval '1 day' AND run NOT IN (SELECT run FROM rumen.replay_steps WHERE result IS NULL)
