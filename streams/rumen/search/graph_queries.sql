-- fragment: as_of
(coalesce(%(as_of)s::timestamptz, now()))

-- fragment: source_is_intact
-- Over the id `source` of a turn or a memory.
EXISTS (SELECT FROM rumen.documents d WHERE d.id = source AND d.project <> ALL (@private_projects)
          AND (d.kind = 'turn' OR (SELECT @intact FROM (SELECT d.id, d.hash AS version) origin)) OFFSET 0)

-- fragment: intact_mentions
-- Of the entity `e`.
(SELECT m.* FROM rumen.names n JOIN rumen.mentions m USING (space, project, key)
 WHERE n.entity_id = e.id AND @source_is_intact)

-- fragment: name_is_supported
EXISTS (SELECT FROM @intact_mentions m WHERE lower(m.name) = lower(e.name) OFFSET 0)

-- fragment: shown_name
-- Of the entity `e`: its name, or another if every source of that one has gone.
(CASE WHEN @name_is_supported THEN e.name ELSE (SELECT min(m.name) FROM @intact_mentions m) END)

-- fragment: supported_facts
-- A forget or an exclusion counts here before a worker has acted on it. A fact's text holds the names of both its ends.
(SELECT * FROM (
     SELECT id, project, subject, predicate, object, text, t_valid, t_invalid,
            ARRAY(SELECT source FROM unnest(sources) source
                  WHERE @source_is_intact) AS sources
     FROM rumen.facts) fact
 WHERE sources <> '{}' AND NOT EXISTS (
     SELECT FROM rumen.entities e WHERE e.id IN (subject, object) AND NOT @name_is_supported OFFSET 0))

-- fragment: fact_is_valid
-- Over a fact `f`.
(f.t_valid <= @as_of AND coalesce(f.t_invalid, 'infinity') > @as_of)

-- fragment: last_mention
-- Of the entity `e`, by then. One with a summary comes before the others of its moment.
(SELECT m.* FROM rumen.names alias, LATERAL (
     SELECT at, source, summary FROM rumen.mentions
     WHERE (space, project, key) = (alias.space, alias.project, alias.key) AND at <= @as_of AND @source_is_intact
     ORDER BY at DESC, summary DESC, source LIMIT 1) m
 WHERE alias.entity_id = e.id ORDER BY m.at DESC, m.summary DESC, m.source LIMIT 1)

-- name: known
WITH named AS MATERIALIZED (
    SELECT e.id, e.project, @shown_name AS name, e.type, last.*
    FROM rumen.names n JOIN rumen.entities e ON e.id = n.entity_id, LATERAL @last_mention last
    WHERE n.hash = %(hash)s::uuid AND n.space = @space AND coalesce(n.project = ANY (%(projects)s::text[]), true)
      AND EXISTS (SELECT FROM @intact_mentions m WHERE m.key = n.key OFFSET 0))
SELECT id, true AS is_entity, project, format('%%s (%%s)', name, type) || coalesce(': ' || nullif(summary, ''), '') AS text,
       at, ARRAY[source] AS sources, NULL::timestamptz AS t_invalid
FROM named
UNION ALL
SELECT f.id, false, f.project, f.text, f.t_valid, f.sources, f.t_invalid FROM named,
    LATERAL (SELECT id FROM rumen.facts f WHERE named.id IN (f.subject, f.object) AND @fact_is_valid
             ORDER BY t_valid DESC, id LIMIT %(limit)s) newest,
    LATERAL (SELECT * FROM @supported_facts f WHERE id = newest.id OFFSET 0) f
ORDER BY is_entity DESC, at DESC, id LIMIT %(limit)s

-- name: around
SELECT f.*, @fact_is_valid AS valid FROM @supported_facts f
WHERE %(id)s IN (subject, object) AND t_valid <= @as_of ORDER BY valid DESC, t_valid DESC, id LIMIT %(limit)s

-- name: nodes
SELECT e.id, e.project, shown.name, e.type, coalesce(last.summary, '') AS summary,
       ARRAY(SELECT min(m.name) FROM @intact_mentions m
             GROUP BY key HAVING NOT bool_or(m.name = shown.name) ORDER BY 1) AS aliases
FROM rumen.entities e LEFT JOIN LATERAL @last_mention last ON true, LATERAL (SELECT @shown_name AS name OFFSET 0) shown
WHERE e.id = ANY (%(ids)s) ORDER BY shown.name

-- name: valid_facts
SELECT f.*, true AS valid FROM @supported_facts f WHERE id = ANY (%(ids)s::uuid[]) AND @fact_is_valid

-- name: outdated
SELECT source AS id FROM rumen.facts, unnest(sources) source
WHERE sources && @{ids}::uuid[] AND source = ANY (@{ids}::uuid[])
GROUP BY source HAVING bool_and(coalesce(t_invalid <= @as_of, false))

-- name: stated_in
-- "It was 200 and is 500 now" closes a fact that it states, and is none the older for that.
SELECT source, f.id AS fact, text, NOT @fact_is_valid AS closed, closed_by FROM rumen.facts f, unnest(sources) source
WHERE sources && %(ids)s::uuid[] AND source = ANY (%(ids)s::uuid[]) AND t_valid <= @as_of
  AND (@fact_is_valid OR closed_by IS DISTINCT FROM source)
ORDER BY t_valid DESC, f.id

-- name: entities_in
SELECT entity_id AS id FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY seed (id, n), LATERAL (
    SELECT project, entity_id FROM rumen.mentions JOIN rumen.names USING (space, project, key) WHERE source = seed.id
    UNION ALL
    SELECT project, unnest(ARRAY[subject, object]) FROM rumen.facts WHERE id = seed.id) named
WHERE coalesce(project = ANY (%(projects)s::text[]), true)
GROUP BY entity_id ORDER BY min(n), entity_id

-- name: edges
SELECT f.*, true AS valid FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY entity (id, n), LATERAL (
    SELECT * FROM @supported_facts f
    WHERE entity.id IN (subject, object) AND @fact_is_valid
      AND NOT EXISTS (SELECT FROM rumen.facts f WHERE entity.id IN (subject, object) AND @fact_is_valid OFFSET %(hub)s)
    ORDER BY t_valid DESC, id LIMIT %(fan_out)s) f
ORDER BY entity.n, f.t_valid DESC, f.id
