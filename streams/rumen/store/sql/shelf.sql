-- name: page
SELECT id FROM public.rumen_insights i
WHERE (%(project)s::text IS NULL OR projects @> ARRAY[%(project)s::text])
  AND (%(at)s::timestamptz IS NULL OR (created_at <= %(at)s AND (created_at < %(at)s OR id > %(id)s::uuid)))
  AND CASE WHEN EXISTS (SELECT FROM rumen.dismissed WHERE id = i.id) THEN 'dismissed'
           WHEN acted_upon THEN 'seen' ELSE 'unseen' END = ANY (%(marks)s::text[])
ORDER BY created_at DESC, id LIMIT %(limit)s

-- name: changed
SELECT id, revision FROM rumen.patterns p
WHERE revision > %(after)s AND NOT EXISTS (SELECT FROM rumen.dismissed WHERE id = p.id)
ORDER BY revision LIMIT %(limit)s

-- name: mark
-- A dismissed insight counts as seen, which keeps it out of the briefing.
WITH marked AS (UPDATE public.rumen_insights SET acted_upon = %(mark)s <> 'unseen' WHERE id = %(id)s RETURNING id),
dismissed AS (INSERT INTO rumen.dismissed SELECT id FROM marked WHERE %(mark)s = 'dismissed' ON CONFLICT DO NOTHING),
restored AS (DELETE FROM rumen.dismissed WHERE id IN (SELECT id FROM marked) AND %(mark)s <> 'dismissed')
SELECT id FROM marked

-- name: projects
SELECT project FROM public.rumen_insights, unnest(projects) project
GROUP BY project ORDER BY count(*) DESC, project LIMIT %(limit)s
