-- name: unfinished
-- An insight wants a copy when a model wrote it and copies are allowed. One that is out of date has to go.
SELECT id, CASE WHEN allowed THEN i.insight_text END AS text, coalesce(p.shown, '{}') AS shown, p.space,
       q.reason AS parked
FROM (SELECT * FROM rumen.patterns WHERE method = 'model' AND id = ANY (%(ids)s)) p
JOIN (SELECT * FROM public.rumen_insights WHERE id = ANY (%(ids)s)) i USING (id)
FULL JOIN (SELECT * FROM rumen.written_back WHERE id = ANY (%(ids)s)) w USING (id)
LEFT JOIN (SELECT id, reason FROM rumen.queue WHERE kind = 'writeback') q USING (id),
     (SELECT 'insights' = ANY (writes) AS allowed FROM rumen.installation) rules
WHERE w.owners IS NOT TRUE AND w.text_hash IS DISTINCT FROM md5(i.insight_text)
  AND (w.text_hash IS NOT NULL OR allowed) AND (%(parked_too)s OR q.reason IS NULL)

-- name: list_wanted
SELECT id, method = 'model' AS suspect FROM rumen.patterns WHERE (SELECT 'insights' = ANY (writes) FROM rumen.installation)

-- name: list_written
SELECT id FROM rumen.written_back

-- name: announce
-- The write is what makes a notice.
INSERT INTO rumen.written_back (id) SELECT id FROM rumen.patterns WHERE id = ANY (%(ids)s) AND method = 'model'
ON CONFLICT (id) DO UPDATE SET owners = written_back.owners

-- fragment: fingerprint
-- All that a client changes by editing, reinforcing, tagging or forgetting a row, and nothing that a recall does.
(SELECT fingerprint FROM (SELECT '{}'::text[] AS privacy_tags, 1 AS reinforcement_count) absent, LATERAL (
    SELECT md5(ROW(content, project, source_type, category, metadata - 'embedding_model', is_active, archived,
                   superseded_by, privacy_tags, reinforcement_count)::text) AS fingerprint
    FROM public.memory_items WHERE id = copy.memory_id) item)

-- name: record
INSERT INTO rumen.written_back (id, memory_id, text_hash, fingerprint)
SELECT %(id)s, memory_id, md5(%(text)s::text), @fingerprint FROM (SELECT %(memory_id)s::uuid AS memory_id) copy
ON CONFLICT (id) DO UPDATE
SET memory_id = excluded.memory_id, text_hash = excluded.text_hash, fingerprint = excluded.fingerprint

-- name: copied
SELECT id FROM rumen.written_back WHERE id = ANY (%(ids)s) AND NOT owners

-- name: lock_copies
SELECT FROM public.memory_items
WHERE id IN (SELECT memory_id FROM rumen.written_back WHERE id = ANY (%(ids)s) AND NOT owners) FOR UPDATE

-- name: take_back
-- Deleting a row that superseded others would change those.
WITH judged AS MATERIALIZED (
    SELECT id, memory_id,
           memory_id IS NULL OR (fingerprint IS NOT DISTINCT FROM @fingerprint AND NOT EXISTS (
               SELECT FROM public.memory_items m WHERE m.superseded_by = copy.memory_id)) AS ours
    FROM rumen.written_back copy WHERE id = ANY (%(ids)s) AND NOT owners),
deleted AS (DELETE FROM public.memory_items WHERE id IN (SELECT memory_id FROM judged WHERE ours)),
returned AS (DELETE FROM rumen.borrowings WHERE holder IN (SELECT id::text FROM judged WHERE ours)),
cleared AS (DELETE FROM rumen.written_back WHERE id IN (SELECT id FROM judged WHERE ours))
UPDATE rumen.written_back SET owners = true WHERE id IN (SELECT id FROM judged WHERE NOT ours)
RETURNING id

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    -- A memory that a client has changed is theirs.
    DELETE FROM public.memory_items WHERE id IN (
        SELECT memory_id FROM rumen.written_back copy
        WHERE NOT owners AND NOT EXISTS (SELECT FROM public.memory_items WHERE superseded_by = memory_id)
          AND fingerprint = @fingerprint);
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'written-back memories deleted: %', n;
END $$;
