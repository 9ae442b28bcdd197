-- What `rumen detach --purge` runs in the store, for when the machine that ran Rumen is gone. See docs/attach.md.
-- Unless this is a Mnestra store, leave out the three blocks that name memory_items or memory_relationships.

DO $$ DECLARE n bigint; BEGIN
    -- A memory that a client has changed is theirs.
    DELETE FROM public.memory_items WHERE id IN (
        SELECT memory_id FROM rumen.written_back copy
        WHERE NOT owners AND NOT EXISTS (SELECT FROM public.memory_items WHERE superseded_by = memory_id)
          AND fingerprint =
              -- All that a client changes by editing, reinforcing, tagging or forgetting a row, and nothing that a recall does.
              (SELECT fingerprint FROM (SELECT '{}'::text[] AS privacy_tags, 1 AS reinforcement_count) absent, LATERAL (
                  SELECT md5(ROW(content, project, source_type, category, metadata - 'embedding_model', is_active, archived,
                                 superseded_by, privacy_tags, reinforcement_count)::text) AS fingerprint
                  FROM public.memory_items WHERE id = copy.memory_id) item)
    );
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'written-back memories deleted: %', n;
END $$;

DO $$ DECLARE n bigint; BEGIN
    DELETE FROM public.rumen_questions WHERE id IN (SELECT id FROM rumen.questions);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'questions deleted: %', n;
END $$;

DO $$ DECLARE n bigint; BEGIN
    DELETE FROM public.doctrine_registry
    WHERE id IN (SELECT id FROM rumen.doctrines WHERE own) AND status NOT IN ('proposed', 'ratified');
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine candidates and drafts deleted: %', n;
    DELETE FROM public.doctrine_jobs
    WHERE started_at >= (SELECT attached_at FROM rumen.installation)
      AND triggered_by = 'schedule' AND completed_at = started_at;
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine scan records deleted: %', n;
END $$;

DO $$ DECLARE n bigint; BEGIN
    -- A link that a client has made again is the client's.
    DELETE FROM public.memory_relationships r
    WHERE coalesce(to_jsonb(r) ->> 'inferred_by' = 'rumen', id IN (SELECT edge_id FROM rumen.owner_links));
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'links deleted: %', n;
END $$;

DO $$ DECLARE n bigint; BEGIN
    IF EXISTS (SELECT FROM rumen.boosts WHERE written) THEN
        UPDATE public.memory_items SET recall_boost = 1
        WHERE recall_boost <> 1 AND id IN (SELECT memory_id FROM rumen.boosts WHERE written);
        GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'boosts reset to 1: %', n;
    END IF;
END $$;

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
