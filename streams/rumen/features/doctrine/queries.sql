-- name: rows
SELECT id, r.space, r.status, r.title, r.cluster_member_ids AS members,
       r.doctrine_text IS NOT NULL AS has_text, r.rejection_reason, coalesce(d.own, false) AS own, d.sources,
       coalesce(d.is_part, false) AS is_part, coalesce(d.returned, false) AS returned
FROM public.doctrine_registry r LEFT JOIN rumen.doctrines d USING (id)
WHERE id = ANY (%(ids)s) OR r.cluster_member_ids && %(members)s::uuid[]
ORDER BY r.created_at, id FOR UPDATE OF r

-- name: members
SELECT d.id, d.hash, d.space, d.project, d.created_at, d.source_type, left(d.text, 300) AS text,
       (SELECT halfvec_send(embedding) FROM @{vectors} v WHERE %(vectors)s AND v.id = d.id) AS vector,
       CASE WHEN NOT %(vectors)s THEN sparsevec_send(d.weights) END AS weights
FROM rumen.documents d WHERE d.id = ANY (%(ids)s) AND d.kind = 'memory' AND d.source_type = ANY (%(pool)s)
ORDER BY d.created_at, d.arrival

-- name: nearest
SELECT id FROM public.doctrine_registry
WHERE space = %(space)s AND rejection_reason IS DISTINCT FROM %(split)s
  AND 1 - (centroid <=> %(centroid)s::vector) BETWEEN %(least)s AND 1.01
ORDER BY centroid <=> %(centroid)s::vector LIMIT 1

-- name: create
WITH noted AS (
    INSERT INTO rumen.doctrines (id, own, is_part) VALUES (%(id)s, true, %(is_part)s) ON CONFLICT DO NOTHING)
INSERT INTO public.doctrine_registry (id, space, created_at) VALUES (%(id)s, %(space)s, clock_timestamp())
ON CONFLICT DO NOTHING

-- name: set_members
-- A member that is still in place keeps the hash that it joined with, which tells an edit from a replay.
-- Outside readers warn of a proposal by how long `updated_at` has stood still.
WITH member AS (
    SELECT s.id, s.n, d.project, coalesce(
        (SELECT member_content_hashes[array_position(cluster_member_ids, s.id)]
         FROM public.doctrine_registry WHERE id = %(id)s),
        (SELECT content_hash FROM @memories m WHERE m.id = s.id AND m.hash = d.hash), '') AS content_hash
    FROM unnest(%(members)s::uuid[]) WITH ORDINALITY s (id, n) LEFT JOIN rumen.documents d USING (id)),
noted AS (
    INSERT INTO rumen.doctrines (id, outgrown, sources)
    SELECT id, true, cluster_member_ids FROM public.doctrine_registry WHERE id = %(id)s AND %(grew)s
    ON CONFLICT (id) DO UPDATE SET outgrown = true),
retried AS (DELETE FROM rumen.tasks WHERE pass = 'doctrine' AND key = %(id)s AND state = 'failed')
UPDATE public.doctrine_registry
SET cluster_member_ids = ARRAY(SELECT id FROM member ORDER BY n),
    member_content_hashes = ARRAY(SELECT content_hash FROM member ORDER BY n),
    projects = ARRAY(SELECT project FROM member WHERE project IS NOT NULL GROUP BY project ORDER BY min(n)),
    centroid = CASE WHEN %(openai)s THEN (
        SELECT l2_normalize(avg(embedding))::vector FROM rumen.vectors_openai WHERE id = ANY (%(members)s))
        WHEN %(grew)s THEN centroid END,
    occurrence_count = occurrence_count + %(grew)s::integer,
    reinforced_after_ratification = reinforced_after_ratification + (%(grew)s AND status = 'ratified')::integer,
    updated_at = CASE WHEN status = 'proposed' THEN updated_at ELSE now() END
WHERE id = %(id)s

-- name: remove
WITH noted AS (DELETE FROM rumen.doctrines WHERE id = %(id)s),
returned AS (DELETE FROM rumen.borrowings WHERE holder = %(id)s::text),
cancelled AS (DELETE FROM rumen.tasks WHERE pass = 'doctrine' AND key = %(id)s)
DELETE FROM public.doctrine_registry WHERE id = %(id)s

-- name: erase_text
UPDATE public.doctrine_registry
SET title = CASE WHEN %(keep_title)s THEN title END, doctrine_text = NULL, evidence = '[]', trigger_hints = '{}',
    status = CASE WHEN status = 'drafted' THEN 'candidate' ELSE status END
WHERE id = %(id)s

-- name: spaces_around
SELECT space FROM rumen.documents WHERE id = ANY (%(ids)s::uuid[])
UNION
SELECT space FROM public.doctrine_registry WHERE cluster_member_ids && %(ids)s::uuid[]

-- name: undrafted
-- Best first. A draft stands for 30 days, however its cluster grows.
SELECT id, r.space, cardinality(r.projects) + ln(cardinality(r.cluster_member_ids) + 1) AS merit,
       t.state IS NOT NULL AS asked
FROM public.doctrine_registry r LEFT JOIN rumen.doctrines d USING (id)
LEFT JOIN rumen.tasks t ON t.pass = 'doctrine' AND t.key = r.id
WHERE r.status IN ('candidate', 'drafted') AND r.origin = 'doctrine-scan' AND t.state IS DISTINCT FROM 'failed'
  AND (%(spaces)s::text[] IS NULL OR r.space = ANY (%(spaces)s))
  AND (r.doctrine_text IS NULL OR (d.outgrown AND NOT (d.returned AND d.sources = '{}')
                                   AND coalesce(r.synthesized_at < now() - interval '30 days', true)))
  AND (SELECT count(*) FROM rumen.documents WHERE id = ANY (r.cluster_member_ids)) >= %(least_members)s
ORDER BY merit DESC, r.created_at

-- name: asked_by
INSERT INTO rumen.doctrines (id, job_id) SELECT unnest(%(ids)s::uuid[]), %(job_id)s
ON CONFLICT (id) DO UPDATE SET job_id = excluded.job_id

-- name: count_call
UPDATE public.doctrine_jobs SET llm_calls_made = llm_calls_made + 1
WHERE id = (SELECT job_id FROM rumen.doctrines WHERE id = %(id)s)

-- name: write_text
WITH noted AS (
    INSERT INTO rumen.doctrines (id, sources, outgrown) VALUES (%(id)s, %(sources)s, %(outgrown)s)
    ON CONFLICT (id) DO UPDATE SET sources = excluded.sources, outgrown = excluded.outgrown, noted = false)
UPDATE public.doctrine_registry
SET title = %(title)s, doctrine_text = %(text)s, evidence = %(evidence)s, trigger_hints = %(trigger_hints)s
WHERE id = %(id)s

-- name: set_status
UPDATE public.doctrine_registry
SET status = %(status)s, rejection_reason = %(reason)s, updated_at = now(),
    synthesized_at = CASE WHEN %(by_model)s THEN now() ELSE synthesized_at END
WHERE id = %(id)s

-- name: record_job
INSERT INTO public.doctrine_jobs (
    triggered_by, status, pool_size, edge_count, components_scanned, clusters_qualified, clusters_split,
    candidates_drafted, candidates_reinforced, component_histogram, note, error_message, started_at, completed_at)
VALUES ('schedule', CASE WHEN %(error_message)s::text IS NULL THEN 'done' ELSE 'failed' END, %(pool_size)s,
        %(edge_count)s, %(components_scanned)s, %(clusters_qualified)s, %(clusters_split)s, %(candidates_drafted)s,
        %(candidates_reinforced)s, %(component_histogram)s, %(note)s, %(error_message)s, now(), now())
RETURNING id

-- name: read
SELECT * FROM @doctrine r
WHERE space = @space AND (%(id)s::uuid IS NULL OR id = %(id)s) AND (%(statuses)s::text[] IS NULL OR status = ANY (%(statuses)s))
  AND @is_about_project
ORDER BY array_position('{proposed,drafted,candidate,ratified}', status), cardinality(projects) DESC,
         cardinality(source_memory_ids) DESC, created_at
LIMIT %(limit)s

-- name: lost_members
SELECT unnest(@lost_members) FROM public.doctrine_registry r WHERE id = %(id)s

-- name: note_shown
INSERT INTO rumen.shown_doctrine AS old (id, version, surface)
SELECT *, %(surface)s FROM unnest(%(ids)s::uuid[], %(versions)s::text[]) ORDER BY 1
ON CONFLICT (id, surface) DO UPDATE SET version = excluded.version
WHERE old.version <> excluded.version AND NOT %(in_briefing)s

-- name: take_shown
DELETE FROM rumen.shown_doctrine WHERE id = %(id)s AND surface = %(surface)s RETURNING version

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    DELETE FROM public.doctrine_registry
    WHERE id IN (SELECT id FROM rumen.doctrines WHERE own) AND status NOT IN ('proposed', 'ratified');
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine candidates and drafts deleted: %', n;
    DELETE FROM public.doctrine_jobs
    WHERE started_at >= (SELECT attached_at FROM rumen.installation)
      AND triggered_by = 'schedule' AND completed_at = started_at;
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'doctrine scan records deleted: %', n;
END $$;

-- name: old_jobs
-- The original Rumen's scans take time, so these are ours. A draft's calls are counted on the job that asked for it.
DELETE FROM public.doctrine_jobs WHERE id IN (
    SELECT id FROM public.doctrine_jobs j
    WHERE triggered_by = 'schedule' AND completed_at = started_at
      AND started_at >= (SELECT attached_at FROM rumen.installation) AND started_at < now() - interval '90 days'
      AND NOT EXISTS (SELECT FROM rumen.doctrines WHERE job_id = j.id)
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED)

-- name: for_webhooks
SELECT text, title, status, projects, source_memory_ids FROM @doctrine r
WHERE id = %(id)s AND space = %(space)s AND text IS NOT NULL
