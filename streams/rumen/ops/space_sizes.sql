-- name: sizes
SELECT space, sum(memories)::bigint AS memories, sum(turns)::bigint AS turns, sum(notes)::bigint AS notes,
       sum(insights)::bigint AS insights, sum(tokens)::bigint AS tokens
FROM (SELECT space, count(*) FILTER (WHERE kind = 'memory'), count(*) FILTER (WHERE kind = 'turn'),
             count(*) FILTER (WHERE kind = 'note'), 0, 0
      FROM rumen.documents GROUP BY space
      UNION ALL SELECT space, 0, 0, 0, count(*), 0 FROM public.rumen_insights GROUP BY space
      UNION ALL SELECT space, 0, 0, 0, 0, count(*) FROM rumen.tokens GROUP BY space
     ) counted (space, memories, turns, notes, insights, tokens)
GROUP BY space ORDER BY space

-- name: names
-- Steps through the indexes from one name to the next.
WITH RECURSIVE named (space) AS (
    SELECT ''
    UNION ALL
    SELECT least((SELECT min(space) FROM rumen.documents WHERE space > named.space),
                 (SELECT min(space) FROM public.rumen_insights WHERE space > named.space))
    FROM named WHERE space IS NOT NULL)
SELECT space FROM named WHERE space <> '' UNION SELECT space FROM rumen.tokens ORDER BY 1

-- name: any_beside_default
-- The two ends of an index, where `<>` would read all of a store that has no other space.
SELECT coalesce(min(space) <> 'default' OR max(space) <> 'default', false) FROM rumen.documents

-- name: any_document
SELECT true FROM rumen.documents WHERE space = @space LIMIT 1
