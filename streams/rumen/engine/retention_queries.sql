-- name: idle_jobs
-- Deleting a job cascades to what it owns. The original Rumen never writes one that takes no time, or that has
-- insights but no sessions, so these are ours.
DELETE FROM public.rumen_jobs WHERE id IN (
    SELECT id FROM public.rumen_jobs j
    WHERE status = 'done' AND triggered_by = 'schedule' AND source_session_ids = '{}'
      AND (completed_at = started_at OR insights_generated > 0)
      AND started_at >= (SELECT attached_at FROM rumen.installation) AND started_at < now() - %(age)s
      AND NOT EXISTS (SELECT FROM public.rumen_insights WHERE job_id = j.id)
      AND NOT EXISTS (SELECT FROM public.rumen_questions WHERE job_id = j.id)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: abandoned_jobs
-- Only the original Rumen leaves a job running, and its runs last minutes. Were one alive, it would overwrite this.
UPDATE public.rumen_jobs SET status = 'failed', completed_at = now(), error_message = 'The run never finished.'
WHERE status = 'running' AND started_at < now() - %(age)s

-- name: outcomes_of_deleted_rows
DELETE FROM rumen.outcomes WHERE (id, stage) IN (
    SELECT id, stage FROM rumen.outcomes WHERE hash = 'gone' AND at < now() - %(age)s
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
RETURNING id

-- name: traces_of_deleted_rows
-- An insight's id follows from its first memory or session, so it cannot come back without that row.
WITH deleted AS (
    SELECT * FROM unnest(%(ids)s::uuid[], %(insights)s::uuid[]) d (id, insight)
    WHERE NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = d.id AND hash <> 'gone')
      AND NOT EXISTS (SELECT FROM @memories m WHERE m.id = d.id)),
ended AS (SELECT insight FROM deleted WHERE NOT EXISTS (SELECT FROM rumen.patterns WHERE id = insight)),
seen AS (DELETE FROM rumen.seen WHERE id IN (SELECT insight FROM ended)),
dismissed AS (DELETE FROM rumen.dismissed WHERE id IN (SELECT insight FROM ended))
DELETE FROM rumen.owner_links
WHERE state = 'removed' AND (low = ANY (ARRAY(SELECT id FROM deleted)) OR high = ANY (ARRAY(SELECT id FROM deleted)))

-- name: doctrine_jobs
-- The original Rumen's scans take time, so these are ours. A draft's calls are counted on the job that asked for it.
DELETE FROM public.doctrine_jobs WHERE id IN (
    SELECT id FROM public.doctrine_jobs j
    WHERE triggered_by = 'schedule' AND completed_at = started_at
      AND started_at >= (SELECT attached_at FROM rumen.installation) AND started_at < now() - %(age)s
      AND NOT EXISTS (SELECT FROM rumen.doctrines WHERE job_id = j.id)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: rules_of_removed_documents
DELETE FROM rumen.judged WHERE id IN (
    SELECT id FROM rumen.judged j WHERE NOT EXISTS (SELECT FROM rumen.documents d WHERE d.id = j.id)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: rules_of_removed_results
DELETE FROM rumen.asked_again a
WHERE NOT EXISTS (SELECT FROM rumen.passages WHERE id = a.id) AND NOT EXISTS (SELECT FROM rumen.doctrines WHERE id = a.id)

-- name: marks_of_removed_documents
DELETE FROM rumen.former_marks WHERE id IN (
    SELECT id FROM rumen.former_marks m WHERE NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = m.id)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: unused_terms
DELETE FROM rumen.frequencies WHERE term IN (
    SELECT term FROM rumen.frequencies WHERE documents = 0 LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: dead_letters
-- The sweep then tries the row once more, if it is still there and still unhandled.
DELETE FROM rumen.dead_letters WHERE id IN (
    SELECT id FROM rumen.dead_letters WHERE at < now() - %(age)s LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: ledger_days
WITH spend AS (DELETE FROM rumen.spend WHERE day < @today - %(age)s)
DELETE FROM rumen.ledger WHERE day < @today - %(age)s

-- name: superseded_replies
-- Only an insight's reply is a bare text. A later one from the same sources came from another model or prompt.
DELETE FROM rumen.replies WHERE key IN (
    SELECT key FROM rumen.replies r
    WHERE reply - 'change' = jsonb_build_object('text', reply -> 'text')
      AND EXISTS (
          SELECT FROM rumen.replies later
          WHERE later.sources = r.sources AND later.at > r.at AND later.at < now() - %(age)s
            AND later.reply - 'change' = jsonb_build_object('text', later.reply -> 'text'))
      AND NOT EXISTS (
          SELECT FROM rumen.members m JOIN public.rumen_insights i ON i.id = m.pattern_id
          WHERE m.id = r.sources[1] AND i.insight_text = r.reply ->> 'text')
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
