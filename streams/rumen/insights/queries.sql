-- name: write
-- An insight that a session gave rise to belongs to that session's job.
WITH draft AS (
    SELECT d.*, NOT EXISTS (SELECT FROM public.rumen_insights i WHERE i.id = d.id) AS is_new,
           (SELECT j.id FROM rumen.patterns p JOIN rumen.documents s ON s.id = p.signal_id AND s.kind = 'session'
            JOIN public.rumen_jobs j ON j.id = md5(s.id::text || s.hash)::uuid WHERE p.id = d.id) AS session_job
    FROM json_to_recordset(%(drafts)s::json)
         d (id uuid, text text, method text, kind text, confidence numeric, projects text[],
            source_memory_ids uuid[])),
job AS (
    INSERT INTO public.rumen_jobs (triggered_by, status, insights_generated, started_at, completed_at)
    SELECT 'schedule', 'done', count(*), now(), clock_timestamp() FROM draft
    WHERE is_new AND session_job IS NULL HAVING count(*) > 0
    RETURNING id),
counted AS (
    UPDATE public.rumen_jobs SET insights_generated = 1, completed_at = clock_timestamp()
    WHERE id IN (SELECT session_job FROM draft WHERE is_new)),
seen AS (DELETE FROM rumen.seen WHERE id IN (SELECT id FROM draft) RETURNING id),
added AS (
    INSERT INTO public.rumen_insights
        (id, job_id, source_memory_ids, projects, insight_text, confidence, acted_upon, created_at, space)
    SELECT d.id, coalesce(d.session_job, (SELECT id FROM job)), d.source_memory_ids, d.projects, d.text,
           d.confidence, d.id IN (SELECT id FROM seen), clock_timestamp(), (SELECT space FROM rumen.patterns WHERE id = d.id)
    FROM draft d WHERE d.is_new),
updated AS (
    UPDATE public.rumen_insights i
    SET source_memory_ids = d.source_memory_ids, projects = d.projects, confidence = d.confidence,
        insight_text = coalesce(d.text, i.insight_text)
    FROM draft d WHERE i.id = d.id)
UPDATE rumen.patterns p SET method = d.method, kind = d.kind, revision = @next_revision
FROM draft d WHERE p.id = d.id

-- name: idle_job
INSERT INTO public.rumen_jobs (triggered_by, status, started_at, completed_at) VALUES ('schedule', 'done', now(), now())

-- name: newest
-- A row with no pattern is the original Rumen's, whose placeholders all begin alike.
-- Sorting comes first, so that sources are checked only until the limit is reached.
SELECT i.id, i.insight_text AS text, i.confidence::float8, i.projects, i.signal_id, i.source_memory_ids,
       ARRAY(SELECT (SELECT key FROM @keys k WHERE k.id = cited.id)
             FROM unnest(i.source_memory_ids) WITH ORDINALITY cited (id, n)
             WHERE EXISTS (SELECT FROM rumen.source) OR EXISTS (SELECT FROM rumen.lessons WHERE id = ANY (i.source_memory_ids))
             ORDER BY n) AS source_keys,
       coalesce(i.method, CASE WHEN i.insight_text ~ '^Found \d+ related ' THEN 'extractive' ELSE 'model' END)
           AS method,
       i.kind, i.created_at, i.acted_upon AS seen, @is_dismissed AS dismissed, coalesce(i.revision, 0) AS revision,
       i.space
FROM (SELECT i.*, p.signal_id, p.method, coalesce(p.kind, 'lesson') AS kind, p.revision
      FROM public.rumen_insights i LEFT JOIN rumen.patterns p USING (id)
      WHERE i.space = @space AND (%(project)s::text IS NULL OR i.projects @> ARRAY[%(project)s::text])
        AND (%(ids)s::uuid[] IS NULL OR i.id = ANY (%(ids)s))
        AND (%(kind)s::text IS NULL OR coalesce(p.kind, 'lesson') = %(kind)s)
        AND (%(dismissed)s::boolean IS NULL OR @is_dismissed = %(dismissed)s)
        AND (%(category)s::text IS NULL OR EXISTS (
            SELECT FROM rumen.documents d WHERE d.id = ANY (i.source_memory_ids) AND d.category = %(category)s))
      ORDER BY i.created_at DESC, i.id OFFSET 0) i
WHERE @insight_is_intact
ORDER BY i.created_at DESC, i.id LIMIT %(limit)s

-- name: latest_revisions
-- Each space has its own order of commits, so no one revision marks how far all of them have come.
SELECT name AS space, greatest(0, (SELECT max(revision) FROM rumen.patterns WHERE space = name),
                               (SELECT max(revision) FROM @withdrawals WHERE space = name)) AS revision
FROM unnest(coalesce(%(spaces)s::text[], ARRAY(SELECT DISTINCT space FROM rumen.patterns))) name

-- name: texts
SELECT id, insight_text FROM public.rumen_insights i WHERE id = ANY (%(ids)s) AND @insight_is_intact

-- fragment: is_unnoted
-- Over an insight `i`: something else wrote it, and its sources have not been noted.
(NOT EXISTS (SELECT FROM rumen.patterns WHERE id = i.id OFFSET 0)
 AND NOT EXISTS (SELECT FROM rumen.inherited_sources WHERE insight = i.id OFFSET 0))

-- name: list_unnoted
SELECT id, @is_unnoted AS suspect FROM public.rumen_insights i

-- name: list_noted
SELECT insight AS id, NOT EXISTS (SELECT FROM public.rumen_insights WHERE id = insight OFFSET 0) AS suspect
FROM rumen.inherited_sources

-- name: note_inherited
WITH dropped AS (
    DELETE FROM rumen.inherited_sources
    WHERE insight = ANY (%(ids)s) AND NOT EXISTS (SELECT FROM public.rumen_insights WHERE id = insight OFFSET 0))
INSERT INTO rumen.inherited_sources
SELECT i.id, m.id, m.content_hash FROM public.rumen_insights i, unnest(i.source_memory_ids) cited (id),
     LATERAL (SELECT id, content_hash FROM @memories m WHERE m.id = cited.id OFFSET 0) m
WHERE i.id = ANY (%(ids)s) AND @is_unnoted
ON CONFLICT DO NOTHING

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    DELETE FROM public.rumen_insights WHERE id IN (SELECT id FROM rumen.patterns);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'insights deleted: %', n;
    -- A job of the original's takes time, and still has whatever it generated.
    DELETE FROM public.rumen_jobs j
    WHERE started_at >= (SELECT attached_at FROM rumen.installation) AND status = 'done'
      AND (completed_at < started_at + interval '1 ms' OR insights_generated + questions_generated > 0)
      AND NOT EXISTS (SELECT FROM public.rumen_insights WHERE job_id = j.id)
      AND NOT EXISTS (SELECT FROM public.rumen_questions WHERE job_id = j.id);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'job records deleted: %', n;
END $$;

-- name: forget_marks
WITH ended AS (SELECT id FROM unnest(%(ids)s::uuid[]) e (id) WHERE NOT EXISTS (SELECT FROM rumen.patterns WHERE id = e.id)),
seen AS (DELETE FROM rumen.seen WHERE id IN (TABLE ended))
DELETE FROM rumen.dismissed WHERE id IN (TABLE ended)
