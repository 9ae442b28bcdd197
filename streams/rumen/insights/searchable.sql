-- name: insights
-- Filed under the project and date of the newest source.
SELECT i.id, 'insight' AS kind, i.insight_text AS text, i.source_memory_ids AS sources, i.space, newest.*,
       md5(i.insight_text) AS hash, md5(i.insight_text) IS DISTINCT FROM d.hash AS reworded
FROM public.rumen_insights i LEFT JOIN rumen.documents d USING (id), LATERAL (
    SELECT project, created_at FROM rumen.documents WHERE id = ANY (i.source_memory_ids)
    ORDER BY created_at DESC, arrival DESC LIMIT 1) newest
WHERE i.id = ANY (%(ids)s)

-- name: has_registry
SELECT to_regclass('public.doctrine_registry') IS NOT NULL

-- name: changed_doctrine
-- Ratified doctrine is indexed only as the memory that it became, so that forgetting that is enough.
WITH wanted AS (
    SELECT id, cluster_member_ids AS sources, space, created_at, 'global' AS project,
           'Draft: ' || concat_ws(E'\n\n', title, doctrine_text) AS text
    FROM public.doctrine_registry r
    WHERE doctrine_text IS NOT NULL AND status IN ('drafted', 'proposed')
      AND NOT EXISTS (SELECT FROM unnest(cluster_member_ids) member (id)
                      WHERE NOT EXISTS (SELECT FROM rumen.documents WHERE id = member.id AND space = r.space OFFSET 0))),
held AS (SELECT id, hash, sources FROM rumen.documents WHERE kind = 'doctrine' AND sources IS NOT NULL)
SELECT id, 'doctrine' AS kind, text, wanted.sources, space, project, created_at, md5(text) AS hash,
       md5(text) IS DISTINCT FROM held.hash AS reworded
FROM wanted FULL JOIN held USING (id)
WHERE (md5(text), wanted.sources) IS DISTINCT FROM (held.hash, held.sources)

-- name: set_sources
UPDATE rumen.documents d SET sources = new.sources
FROM json_to_recordset(%(sources)s::json) new (id uuid, sources uuid[])
WHERE d.id = new.id AND d.id = ANY (%(ids)s)

-- name: withdraw
DELETE FROM rumen.documents WHERE sources IS NOT NULL AND (id = ANY (%(ids)s) OR sources && %(ids)s::uuid[])
