-- name: sources
SELECT id, sources FROM rumen.doctrines WHERE own AND sources IS NOT NULL ORDER BY id

-- name: drafts
-- Those on which nobody has acted.
SELECT d.id, d.sources, a.rules AS asked_under,
       EXISTS (SELECT FROM rumen.replies WHERE sources = d.sources AND reply ? 'parts') AS has_reply
FROM rumen.doctrines d JOIN public.doctrine_registry r USING (id) LEFT JOIN rumen.asked_again a USING (id)
WHERE d.id = ANY (%(ids)s) AND r.status = 'drafted' AND cardinality(d.sources) > 0
  AND NOT EXISTS (SELECT FROM rumen.tasks t WHERE t.pass = 'doctrine' AND t.key = d.id)
ORDER BY d.id
