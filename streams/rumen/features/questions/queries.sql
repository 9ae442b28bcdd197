-- name: notes
-- The latest members of each pattern, less those that a person has answered for.
SELECT p.id AS pattern_id, n.*
FROM unnest(%(ids)s::uuid[]) p (id), LATERAL (
    SELECT d.id, d.kind, d.hash, d.project, d.created_at, d.text, d.category, d.source_type, d.space, d.arrival
    FROM rumen.members m JOIN rumen.documents d USING (id)
    WHERE m.pattern_id = p.id AND d.kind = 'memory' AND NOT (SELECT @is_dismissed FROM (SELECT p.id) i) AND NOT EXISTS (
        SELECT FROM rumen.questions q JOIN public.rumen_questions r USING (id)
        WHERE q.sources @> ARRAY[d.id] AND r.answered_at IS NOT NULL)
    ORDER BY d.created_at DESC, d.arrival DESC LIMIT %(latest)s) n
ORDER BY n.created_at, n.arrival

-- name: unanswered
SELECT id FROM rumen.questions q JOIN public.rumen_questions USING (id)
WHERE space = %(space)s AND answered_at IS NULL AND NOT @question_is_dismissed

-- name: ask
WITH job AS (
    INSERT INTO public.rumen_jobs (triggered_by, status, questions_generated, started_at, completed_at)
    SELECT 'schedule', 'done', 1, now(), clock_timestamp()
    WHERE NOT EXISTS (SELECT FROM public.rumen_questions WHERE id = %(id)s)
    RETURNING id),
added AS (
    INSERT INTO public.rumen_questions (id, job_id, space, question, context, asked_at, created_at)
    SELECT %(id)s, id, %(space)s, %(question)s, %(context)s, now(), clock_timestamp() FROM job RETURNING id),
reworded AS (
    UPDATE public.rumen_questions SET question = %(question)s, context = %(context)s
    WHERE id = %(id)s AND answered_at IS NULL RETURNING id)
INSERT INTO rumen.questions (id, kind, pattern_id, projects, sources, content_hashes)
SELECT id, %(kind)s, %(pattern_id)s, %(projects)s, %(sources)s, ARRAY(
    SELECT (SELECT content_hash FROM @memories m JOIN rumen.documents d USING (id, hash) WHERE m.id = s.id)
    FROM unnest(%(sources)s::uuid[]) WITH ORDINALITY s (id, n) ORDER BY n)
FROM (TABLE added UNION TABLE reworded) asked
ON CONFLICT (id) DO UPDATE
SET pattern_id = excluded.pattern_id, projects = excluded.projects, sources = excluded.sources,
    content_hashes = excluded.content_hashes

-- name: drop_others
DELETE FROM public.rumen_questions WHERE answered_at IS NULL AND id IN (
    SELECT id FROM rumen.questions q
    WHERE pattern_id = ANY (%(ids)s::uuid[]) AND id <> ALL (%(wanted)s::uuid[]) AND NOT @question_is_dismissed)

-- name: withdraw
-- A replay withdraws sources that have not changed. An answered question keeps its words through that.
WITH touched AS MATERIALIZED (
    SELECT q.*, r.answered_at IS NOT NULL AS answered
    FROM rumen.questions q JOIN public.rumen_questions r USING (id)
    WHERE q.sources && %(ids)s::uuid[] OR q.pattern_id = ANY (%(ids)s) FOR UPDATE OF r),
dropped AS (DELETE FROM public.rumen_questions WHERE id IN (SELECT id FROM touched WHERE NOT answered)),
erased AS (
    UPDATE public.rumen_questions r SET question = %(withdrawn)s, context = NULL FROM touched q
    WHERE r.id = q.id AND q.answered AND NOT @question_is_intact
    RETURNING r.id)
UPDATE rumen.questions SET projects = '{}' WHERE id IN (TABLE erased)

-- name: read
-- As it will be once a worker has caught up.
SELECT id, r.space, q.kind, CASE WHEN is_intact THEN r.question ELSE %(withdrawn)s END AS question,
       CASE WHEN is_intact THEN r.context END AS context,
       coalesce(CASE WHEN is_intact THEN q.projects END, '{}') AS projects,
       coalesce(q.sources, '{}') AS source_memory_ids, r.created_at, r.answered_at,
       CASE WHEN answer_is_intact THEN r.answer ELSE %(withdrawn)s END AS answer,
       CASE WHEN answer_is_intact THEN d.memory_id END AS memory_id, @why_parked AS parked
FROM public.rumen_questions r LEFT JOIN rumen.questions q USING (id) LEFT JOIN rumen.decisions d USING (id),
     LATERAL (SELECT @question_is_intact AS is_intact, @decision_is_intact AS answer_is_intact OFFSET 0) checked
WHERE r.space = @space AND (%(id)s::uuid IS NULL OR id = %(id)s) AND (%(answered_too)s OR r.answered_at IS NULL)
  AND (is_intact AND NOT @question_is_dismissed OR r.answered_at IS NOT NULL) AND @is_about_project
ORDER BY r.created_at DESC, id LIMIT %(limit)s

-- name: answer
UPDATE public.rumen_questions SET answer = %(answer)s, answered_at = now()
WHERE id = %(id)s AND answered_at IS NULL RETURNING true

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    DELETE FROM public.rumen_questions WHERE id IN (SELECT id FROM rumen.questions);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'questions deleted: %', n;
END $$;

-- name: for_webhooks
SELECT question AS text, context, kind, projects, sources AS source_memory_ids
FROM public.rumen_questions JOIN rumen.questions q USING (id)
WHERE id = %(id)s AND space = %(space)s AND @question_is_intact
