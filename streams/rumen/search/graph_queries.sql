-- name: known
WITH named AS MATERIALIZED (
    SELECT e.id, e.project, @shown_name AS name, e.type, last.*
    FROM rumen.names n JOIN rumen.entities e ON e.id = n.entity_id, LATERAL @last_mention last
    WHERE n.hash = %(hash)s::uuid AND n.project = coalesce(%(project)s::text, n.project)
      AND EXISTS (SELECT FROM @standing_mentions m WHERE m.key = n.key OFFSET 0))
SELECT id, true AS is_entity, project, format('%%s (%%s)', name, type) || coalesce(': ' || nullif(summary, ''), '') AS text,
       at, ARRAY[source] AS sources, NULL::timestamptz AS t_invalid
FROM named
UNION ALL
SELECT f.id, false, f.project, f.text, f.t_valid, f.sources, f.t_invalid FROM named,
    LATERAL (SELECT id FROM rumen.facts f WHERE named.id IN (f.subject, f.object) AND @fact_is_valid
             ORDER BY t_valid DESC, id LIMIT %(limit)s) newest,
    LATERAL (SELECT * FROM @standing_facts f WHERE id = newest.id OFFSET 0) f
ORDER BY is_entity DESC, at DESC, id LIMIT %(limit)s

-- name: around
SELECT f.*, @fact_is_valid AS valid FROM @standing_facts f
WHERE %(id)s IN (subject, object) AND t_valid <= @as_of ORDER BY valid DESC, t_valid DESC, id LIMIT %(limit)s

-- name: nodes
SELECT e.id, e.project, shown.name, e.type, coalesce(last.summary, '') AS summary,
       ARRAY(SELECT min(m.name) FROM @standing_mentions m
             GROUP BY key HAVING NOT bool_or(m.name = shown.name) ORDER BY 1) AS aliases
FROM rumen.entities e LEFT JOIN LATERAL @last_mention last ON true, LATERAL (SELECT @shown_name AS name OFFSET 0) shown
WHERE e.id = ANY (%(ids)s) ORDER BY shown.name

-- name: valid_facts
SELECT f.*, true AS valid FROM @standing_facts f WHERE id = ANY (%(ids)s::uuid[]) AND @fact_is_valid

-- name: outdated
SELECT source AS id FROM rumen.facts, unnest(sources) source
WHERE sources && %(ids)s::uuid[] AND source = ANY (%(ids)s::uuid[])
GROUP BY source HAVING bool_and(coalesce(t_invalid <= @as_of, false))

-- name: entities_in
SELECT entity_id AS id FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY seed (id, n), LATERAL (
    SELECT project, entity_id FROM rumen.mentions JOIN rumen.names USING (project, key) WHERE source = seed.id
    UNION ALL
    SELECT project, unnest(ARRAY[subject, object]) FROM rumen.facts WHERE id = seed.id) named
WHERE project = coalesce(%(project)s::text, project)
GROUP BY entity_id ORDER BY min(n), entity_id

-- name: edges
SELECT f.*, true AS valid FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY entity (id, n), LATERAL (
    SELECT * FROM @standing_facts f
    WHERE entity.id IN (subject, object) AND @fact_is_valid
      AND NOT EXISTS (SELECT FROM rumen.facts f WHERE entity.id IN (subject, object) AND @fact_is_valid OFFSET %(hub)s)
    ORDER BY t_valid DESC, id LIMIT %(fan_out)s) f
ORDER BY entity.n, f.t_valid DESC, f.id
