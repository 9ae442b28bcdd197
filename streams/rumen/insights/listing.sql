-- fragment: kind_of_insight
coalesce((SELECT kind FROM rumen.patterns WHERE id = i.id), 'lesson')

-- fragment: mark_of_insight
CASE WHEN @is_dismissed THEN 'dismissed' WHEN acted_upon THEN 'seen' ELSE 'unseen' END

-- name: page
-- Sorting comes first, so that sources are checked only until the page is full.
SELECT id FROM (
    SELECT id, created_at, projects, source_memory_ids, acted_upon FROM public.rumen_insights
    WHERE space = @space AND (%(project)s::text IS NULL OR projects @> ARRAY[%(project)s::text])
      AND (%(at)s::timestamptz IS NULL OR (created_at <= %(at)s AND (created_at < %(at)s OR id > %(id)s::uuid)))
    ORDER BY created_at DESC, id @read_from_the_top) i
WHERE CASE WHEN @mark_of_insight = ANY (%(marks)s::text[]) AND (%(kind)s::text IS NULL OR @kind_of_insight = %(kind)s)
           THEN @insight_is_intact END
ORDER BY created_at DESC, id LIMIT %(limit)s

-- name: changed
(SELECT id, revision, false AS withdrawn FROM rumen.patterns i
 WHERE space = @space AND revision > %(after)s AND NOT @is_dismissed ORDER BY revision LIMIT %(limit)s)
UNION ALL
(SELECT id, revision, true FROM @withdrawals WHERE space = @space AND revision > %(after)s ORDER BY revision LIMIT %(limit)s)
ORDER BY revision LIMIT %(limit)s

-- name: present_mark
SELECT @mark_of_insight FROM public.rumen_insights i WHERE id = %(id)s AND space = @space

-- name: mark
-- A dismissed insight counts as seen, which keeps it out of the briefing.
WITH marked AS (
    UPDATE public.rumen_insights SET acted_upon = %(mark)s <> 'unseen' WHERE id = %(id)s AND space = @space RETURNING id),
dismissed AS (INSERT INTO rumen.dismissed SELECT id FROM marked WHERE %(mark)s = 'dismissed' ON CONFLICT DO NOTHING),
restored AS (
    DELETE FROM rumen.dismissed WHERE id IN (SELECT id FROM marked) AND %(mark)s <> 'dismissed' RETURNING id),
alike AS (UPDATE rumen.patterns SET like_id = %(id)s WHERE id = ANY (%(alike)s) AND EXISTS (TABLE marked)),
unlike AS (UPDATE rumen.patterns SET like_id = NULL WHERE id IN (TABLE marked) AND like_id IS NOT NULL RETURNING id)
SELECT ARRAY(SELECT id FROM rumen.patterns
             WHERE %(mark)s <> 'dismissed' AND method = 'extractive'
               AND (id IN (TABLE restored UNION TABLE unlike) OR like_id IN (TABLE restored)))
FROM marked

-- name: projects
-- One intact insight is enough for a project.
SELECT project FROM (
    SELECT project, count(*) AS size, array_agg(id) AS ids FROM public.rumen_insights, unnest(projects) project
    WHERE space = @space GROUP BY project ORDER BY size DESC, project OFFSET 0) listed
WHERE EXISTS (
    SELECT FROM unnest(ids) listed (id), LATERAL (SELECT * FROM public.rumen_insights WHERE id = listed.id OFFSET 0) i
    WHERE @insight_is_intact OFFSET 0)
ORDER BY size DESC, project LIMIT %(limit)s

-- name: counts
SELECT @kind_of_insight AS kind, @mark_of_insight AS mark, count(*) AS count FROM @counted_insights i
GROUP BY 1, 2 ORDER BY 1, 2

-- name: occurrences
SELECT i.id AS insight, d.project, (d.created_at AT TIME ZONE 'UTC')::date AS day, count(*) AS count
FROM public.rumen_insights i,
     LATERAL (SELECT unnest(i.source_memory_ids) UNION SELECT id FROM rumen.members WHERE pattern_id = i.id) member (id),
     LATERAL (SELECT space, project, created_at FROM rumen.documents WHERE id = member.id OFFSET 0) d
WHERE i.id = ANY (%(ids)s) AND d.space = @space GROUP BY 1, 2, 3 ORDER BY 3, 2
