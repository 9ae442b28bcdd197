-- name: announce
UPDATE rumen.workers SET rules = %(rules)s WHERE id = %(id)s AND rules IS NULL RETURNING true

-- name: workers_rules
SELECT rules FROM @running_workers w ORDER BY seen_at DESC

-- name: judged
INSERT INTO rumen.judged AS old SELECT id, coalesce(%(relate)s::text, ''), coalesce(%(links)s::text, '')
FROM unnest(%(ids)s::uuid[]) id
ON CONFLICT (id) DO UPDATE SET relate = coalesce(%(relate)s, old.relate), links = coalesce(%(links)s, old.links)

-- name: signals
SELECT d.id, coalesce(j.relate, '') AS relate, coalesce(j.links, '') AS links
FROM rumen.documents d JOIN rumen.outcomes o ON o.id = d.id AND o.stage = 'relate'
LEFT JOIN rumen.judged j ON j.id = d.id
WHERE %(ids)s::uuid[] IS NULL OR d.id = ANY (%(ids)s)
ORDER BY d.created_at, d.arrival

-- name: asked_again
INSERT INTO rumen.asked_again SELECT unnest(%(ids)s::uuid[]), %(rules)s
ON CONFLICT (id) DO UPDATE SET rules = excluded.rules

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

-- name: some_memories
(SELECT * FROM @memories m WHERE id = ANY (%(ids)s))

-- name: project_of_proposal
coalesce(nullif(btrim(t.project_hint, E' \t\r\n'), ''), 'global')

-- name: project_of_memory
(SELECT project FROM @memories m WHERE m.id = t.@{subject})
