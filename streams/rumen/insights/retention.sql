-- name: idle_jobs
-- Deleting a job cascades to what it owns. The original Rumen never writes one that takes no time, or that has
-- insights but no sessions, so these are ours.
DELETE FROM public.rumen_jobs WHERE id IN (
    SELECT id FROM public.rumen_jobs j
    WHERE @in_blocks AND status = 'done' AND triggered_by = 'schedule' AND source_session_ids = '{}'
      AND (completed_at = started_at OR insights_generated > 0)
      AND started_at >= (SELECT attached_at FROM rumen.installation) AND started_at < now() - interval '7 days'
      AND NOT EXISTS (SELECT FROM public.rumen_insights WHERE job_id = j.id OFFSET 0)
      AND NOT EXISTS (SELECT FROM public.rumen_questions WHERE job_id = j.id OFFSET 0)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: abandoned_jobs
-- Only the original Rumen leaves a job running, and its runs last minutes. Were one alive, it would overwrite this.
UPDATE public.rumen_jobs SET status = 'failed', completed_at = now(), error_message = 'The run never finished.'
WHERE status = 'running' AND started_at < now() - interval '1 day'

-- name: marks_of_removed_documents
DELETE FROM rumen.former_marks WHERE id IN (
    SELECT id FROM rumen.former_marks m WHERE @in_blocks AND NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = m.id OFFSET 0)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: superseded_replies
-- Only an insight's reply is a bare text. A later one from the same sources came from another model or prompt.
DELETE FROM rumen.replies WHERE key IN (
    SELECT key FROM rumen.replies r
    WHERE @in_blocks AND reply - 'change' = jsonb_build_object('text', reply -> 'text')
      AND EXISTS (
          SELECT FROM rumen.replies later
          WHERE later.sources = r.sources AND later.at > r.at AND later.at < now() - interval '90 days'
            AND later.reply - 'change' = jsonb_build_object('text', later.reply -> 'text') OFFSET 0)
      AND NOT EXISTS (
          SELECT FROM rumen.members m JOIN public.rumen_insights i ON i.id = m.pattern_id
          WHERE m.id = r.sources[1] AND i.insight_text = r.reply ->> 'text' OFFSET 0)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
