-- name: announce
UPDATE rumen.workers SET rules = %(rules)s WHERE id = %(id)s AND rules IS NULL RETURNING true

-- name: workers_rules
SELECT rules FROM @running_workers w ORDER BY seen_at DESC

-- name: judged
INSERT INTO rumen.judged AS old SELECT id, coalesce(%(relate)s::text, ''), coalesce(%(links)s::text, '')
FROM unnest(%(ids)s::uuid[]) id
ON CONFLICT (id) DO UPDATE SET relate = coalesce(%(relate)s, old.relate), links = coalesce(%(links)s, old.links)

-- name: members
SELECT id FROM rumen.members WHERE %(ids)s::uuid[] IS NULL OR pattern_id = ANY (%(ids)s)

-- name: signals
SELECT d.id, o.feed, coalesce(j.relate, '') AS relate, coalesce(j.links, '') AS links
FROM rumen.documents d JOIN rumen.outcomes o ON o.id = d.id AND o.stage = 'relate'
LEFT JOIN rumen.judged j ON j.id = d.id
ORDER BY d.created_at, d.arrival

-- name: waiting_patterns
SELECT id, EXISTS (SELECT FROM rumen.tasks t WHERE t.pass = 'synthesize' AND t.key = p.id) AS waiting
FROM rumen.patterns p

-- name: links_back
-- A link is made by the later of its two memories.
SELECT d.id, other.id AS other
FROM rumen.documents d, LATERAL (
    SELECT high AS id FROM rumen.links WHERE low = d.id UNION ALL SELECT low FROM rumen.links WHERE high = d.id) ends
JOIN rumen.documents other ON other.id = ends.id
WHERE d.id = ANY (%(ids)s) AND (other.created_at, other.arrival) < (d.created_at, d.arrival)

-- name: unlink
DELETE FROM rumen.links WHERE (low = %(id)s AND high = ANY (%(others)s)) OR (high = %(id)s AND low = ANY (%(others)s))

-- name: drafts
SELECT d.id, d.sources, a.rules AS asked_under,
       EXISTS (SELECT FROM rumen.replies WHERE sources = d.sources AND reply ? 'parts') AS has_reply
FROM rumen.doctrines d JOIN public.doctrine_registry r USING (id) LEFT JOIN rumen.asked_again a USING (id)
WHERE d.own AND r.status = 'drafted' AND cardinality(d.sources) > 0
  AND NOT EXISTS (SELECT FROM rumen.tasks t WHERE t.pass = 'doctrine' AND t.key = d.id)
ORDER BY d.id

-- name: read_passages
SELECT p.id, p.sources, a.rules AS asked_under, EXISTS (SELECT FROM rumen.replies WHERE sources = p.sources) AS has_reply
FROM rumen.passages p LEFT JOIN rumen.asked_again a USING (id)
WHERE p.read AND (%(memories_too)s OR p.feed <> 'memory_items') ORDER BY p.id

-- name: asked_again
INSERT INTO rumen.asked_again SELECT unnest(%(ids)s::uuid[]), %(rules)s
ON CONFLICT (id) DO UPDATE SET rules = excluded.rules

-- name: boosts
SELECT memory_id, boost FROM rumen.boosts ORDER BY memory_id

-- name: document_ids
SELECT id FROM rumen.documents ORDER BY id

-- name: extracted
SELECT id FROM rumen.outcomes WHERE stage = 'extract' AND feed = 'memory_items'

-- name: subjects
SELECT t.@{subject} AS id,
       bool_or(coalesce(@{time} BETWEEN coalesce(%(since)s::timestamptz, '-infinity')
                                   AND coalesce(%(until)s::timestamptz, 'infinity'), true)) AS in_time,
       bool_or(%(project)s::text IS NULL OR coalesce(@{project} = %(project)s, false)) AS in_project
FROM @{table} t WHERE t.@{subject} IS NOT NULL GROUP BY 1

-- name: project_of_proposal
coalesce(nullif(btrim(t.project_hint, E' \t\r\n'), ''), 'global')

-- name: project_of_memory
(SELECT project FROM public.memory_items m WHERE m.id = t.@{subject})
