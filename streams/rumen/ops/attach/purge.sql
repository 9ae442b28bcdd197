-- docs/attach.md prints these for people whose machine is gone. A test keeps the two alike.

-- name: rows
DO $$
DECLARE
    attached timestamptz := (SELECT attached_at FROM rumen.installation);
    n bigint;
BEGIN
    IF EXISTS (SELECT FROM rumen.boosts WHERE written) THEN
        UPDATE public.memory_items SET recall_boost = 1
        WHERE recall_boost <> 1 AND id IN (SELECT memory_id FROM rumen.boosts WHERE written);
        GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'boosts reset to 1: %', n;
    END IF;

    -- A link that a client has made again is the client's.
    DELETE FROM public.memory_relationships r
    WHERE coalesce(to_jsonb(r) ->> 'inferred_by' = 'rumen', id IN (SELECT edge_id FROM rumen.owner_links));
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'links deleted: %', n;

    -- So is a memory that a client has changed. `absent` stands in for columns that an older store lacks.
    DELETE FROM public.memory_items WHERE id IN (
        SELECT memory_id
        FROM rumen.written_back copy, (SELECT '{}'::text[] AS privacy_tags, 1 AS reinforcement_count) absent
        WHERE NOT owners AND NOT EXISTS (SELECT FROM public.memory_items WHERE superseded_by = memory_id)
          AND fingerprint = (
              SELECT md5(ROW(content, project, source_type, category, metadata - 'embedding_model', is_active,
                             archived, superseded_by, privacy_tags, reinforcement_count)::text)
              FROM public.memory_items WHERE id = memory_id));
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'written-back memories deleted: %', n;

    DELETE FROM public.rumen_insights WHERE id IN (SELECT id FROM rumen.patterns);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'insights deleted: %', n;

    DELETE FROM public.rumen_questions WHERE id IN (SELECT id FROM rumen.questions);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'questions deleted: %', n;

    DELETE FROM public.doctrine_registry
    WHERE id IN (SELECT id FROM rumen.doctrines WHERE own) AND status NOT IN ('proposed', 'ratified');
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine candidates and drafts deleted: %', n;

    -- A job of the original's takes time, and still has whatever it generated.
    DELETE FROM public.rumen_jobs j
    WHERE started_at >= attached AND status = 'done'
      AND (completed_at < started_at + interval '1 ms' OR insights_generated + questions_generated > 0)
      AND NOT EXISTS (SELECT FROM public.rumen_insights WHERE job_id = j.id)
      AND NOT EXISTS (SELECT FROM public.rumen_questions WHERE job_id = j.id);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'job records deleted: %', n;

    DELETE FROM public.doctrine_jobs
    WHERE started_at >= attached AND triggered_by = 'schedule' AND completed_at = started_at;
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine scan records deleted: %', n;
END $$;

-- name: tables
DO $$
DECLARE
    steps text[] := ARRAY(SELECT undo FROM rumen.changes ORDER BY step DESC);
    step text;
BEGIN
    DROP SCHEMA rumen CASCADE;
    FOREACH step IN ARRAY steps LOOP
        EXECUTE step;
    END LOOP;
END $$;
