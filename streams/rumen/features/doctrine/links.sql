-- name: add
WITH added AS (
    INSERT INTO rumen.links AS old (low, high, weight, opposed)
    SELECT new.*
    FROM unnest(%(low)s::uuid[], %(high)s::uuid[], %(weight)s::real[], %(opposed)s::boolean[])
         new (low, high, weight, opposed)
    WHERE (SELECT count(*) FROM rumen.documents WHERE id IN (new.low, new.high) AND kind = 'memory') = 2
    ON CONFLICT (low, high) DO UPDATE SET weight = excluded.weight WHERE abs(old.weight - excluded.weight) > 0.02
    RETURNING low, high, opposed),
marked AS (
    INSERT INTO rumen.cluster_marks (memory_id)
    SELECT DISTINCT unnest(ARRAY[low, high]) FROM added
    WHERE (SELECT count(*) FROM rumen.documents WHERE id IN (low, high) AND source_type = ANY (%(pool)s)) = 2
    RETURNING memory_id)
SELECT ARRAY(SELECT memory_id FROM marked) AS marked,
       ARRAY(SELECT DISTINCT low FROM added WHERE NOT opposed) AS to_offer

-- name: drop
WITH dropped AS (DELETE FROM rumen.links WHERE low = ANY (%(ids)s) OR high = ANY (%(ids)s) RETURNING low, high),
unindexed AS (UPDATE rumen.owner_links SET indexed = false WHERE indexed AND (low = ANY (%(ids)s) OR high = ANY (%(ids)s)))
INSERT INTO rumen.cluster_marks (memory_id)
SELECT id FROM rumen.documents
WHERE id IN (SELECT unnest(ARRAY[low, high]) FROM dropped) AND source_type = ANY (%(pool)s)
RETURNING memory_id

-- name: offer
-- Any edge between the two, an invalidated one included, is the owner's word on the pair.
WITH taken AS (SELECT low, high, weight FROM rumen.links WHERE low = ANY (%(ids)s) AND NOT opposed),
offered AS MATERIALIZED (
    SELECT t.*, EXISTS (
        SELECT FROM public.memory_relationships r
        WHERE ((r.source_id = t.low AND r.target_id = t.high) OR (r.source_id = t.high AND r.target_id = t.low))
          AND r.relationship_type IN ('relates_to', 'elaborates', 'contradicts')) AS linked
    FROM taken t
    WHERE NOT EXISTS (SELECT FROM rumen.owner_links o WHERE (o.low, o.high) = (t.low, t.high))
      AND (SELECT count(*) FROM @memories m WHERE m.id IN (t.low, t.high) AND m.state = 'open') = 2
      AND NOT EXISTS (SELECT FROM rumen.lessons WHERE id IN (t.low, t.high))),
written AS (
    INSERT INTO public.memory_relationships (source_id, target_id, relationship_type@{columns})
    SELECT low, high, 'relates_to'@{values} FROM offered WHERE NOT linked
    ON CONFLICT DO NOTHING
    RETURNING id, source_id, target_id)
INSERT INTO rumen.owner_links (low, high, state, indexed, edge_id)
SELECT source_id, target_id, 'written', true, id FROM written
UNION ALL
-- Not a join: the planner expects one row, and would compare every pair.
SELECT low, high, 'related', true, NULL FROM offered WHERE (low, high) NOT IN (SELECT source_id, target_id FROM written)
ON CONFLICT DO NOTHING

-- name: mirror
WITH edges AS (
    SELECT least(source_id, target_id) AS low, greatest(source_id, target_id) AS high, r.*
    FROM (SELECT NULL::float8 AS weight, NULL::timestamptz AS invalid_at) absent,
         LATERAL (SELECT id, source_id, target_id, relationship_type, weight, invalid_at IS NULL AS live
                  FROM public.memory_relationships
                  WHERE relationship_type IN ('relates_to', 'elaborates', 'contradicts')
                    AND (source_id = ANY (%(ids)s) OR target_id = ANY (%(ids)s))) r),
known AS (SELECT * FROM rumen.owner_links WHERE low = ANY (%(ids)s) OR high = ANY (%(ids)s)),
pairs AS (
    SELECT low, high, max(e.weight) FILTER (WHERE live)::real AS weight,
           CASE WHEN bool_or(live AND relationship_type = 'contradicts') THEN 'opposed'
                WHEN bool_or(live AND e.id IS DISTINCT FROM o.edge_id) THEN 'related'
                WHEN bool_or(live) THEN 'written'
                ELSE 'removed' END AS state
    FROM edges e FULL JOIN known o USING (low, high) GROUP BY low, high),
present AS (
    SELECT low, high, state, CASE WHEN state = 'related' THEN weight END AS weight,
           a.id IS NOT NULL AND b.id IS NOT NULL AS indexed,
           a.source_type = ANY (%(pool)s) AND b.source_type = ANY (%(pool)s) AS pooled
    FROM pairs LEFT JOIN LATERAL (SELECT id, source_type FROM rumen.documents WHERE id = low OFFSET 0) a ON true
    LEFT JOIN LATERAL (SELECT id, source_type FROM rumen.documents WHERE id = high OFFSET 0) b ON true),
changed AS MATERIALIZED (
    SELECT p.* FROM present p LEFT JOIN known o USING (low, high)
    WHERE (p.state, p.weight, p.indexed) IS DISTINCT FROM (o.state, o.weight, o.indexed)),
noted AS (
    INSERT INTO rumen.owner_links (low, high, state, weight, indexed)
    SELECT low, high, state, weight, indexed FROM changed
    ON CONFLICT (low, high) DO UPDATE SET state = excluded.state, weight = excluded.weight, indexed = excluded.indexed)
INSERT INTO rumen.cluster_marks (memory_id) SELECT DISTINCT unnest(ARRAY[low, high]) FROM changed WHERE pooled
RETURNING memory_id

-- name: list_edges
SELECT source_id AS id FROM public.memory_relationships

-- name: list_mirrored
SELECT low AS id FROM rumen.owner_links

-- name: around
-- Rumen's links and the owner's, where the owner has not ruled them out. The owner's may cross spaces.
SELECT low, high, coalesce(l.weight, o.weight, '-infinity') AS weight,
       coalesce(l.opposed, false) OR o.state IS NOT DISTINCT FROM 'opposed' AS opposed
FROM (SELECT * FROM rumen.links WHERE low = ANY (%(ids)s) OR high = ANY (%(ids)s)) l
FULL JOIN (SELECT * FROM rumen.owner_links WHERE low = ANY (%(ids)s) OR high = ANY (%(ids)s)) o USING (low, high)
WHERE (o.state IN ('related', 'opposed') OR l.opposed OR (l.low IS NOT NULL AND o.state IS DISTINCT FROM 'removed'))
  AND (SELECT count(*) = 2 AND min(space) = max(space) FROM rumen.documents
       WHERE id IN (low, high) AND source_type = ANY (%(pool)s) AND routine IS NOT TRUE)

-- name: fates
SELECT asked.id, CASE WHEN low = asked.id THEN high ELSE low END AS other,
       CASE WHEN l.opposed THEN 'opposed'
            WHEN EXISTS (SELECT FROM rumen.source UNION ALL SELECT FROM rumen.lessons WHERE id IN (low, high)) THEN 'written'
            ELSE coalesce(o.state, 'pending') END AS fate
FROM unnest(%(ids)s::uuid[]) asked (id) JOIN rumen.links l ON asked.id IN (l.low, l.high)
LEFT JOIN rumen.owner_links o USING (low, high) ORDER BY l.weight DESC

-- name: texts
SELECT id, left(text, %(characters)s) AS text FROM rumen.documents
WHERE id = ANY (%(ids)s) AND source_type = ANY (%(types)s)

-- name: marks
SELECT mark FROM rumen.cluster_marks WHERE memory_id IN (SELECT unnest(%(ids)s::uuid[]))

-- name: mark
INSERT INTO rumen.cluster_marks (memory_id) SELECT unnest(%(ids)s::uuid[]) RETURNING memory_id

-- name: marked
SELECT DISTINCT memory_id FROM rumen.cluster_marks

-- name: clear_marks
DELETE FROM rumen.cluster_marks WHERE mark = ANY (%(marks)s::bigint[]) RETURNING mark

-- name: condemn_edges
-- A replay withdraws memories that have not changed, and their edges stay.
UPDATE rumen.owner_links SET withdrawn = true
WHERE state = 'written' AND (low = ANY (%(ids)s) OR high = ANY (%(ids)s)) AND EXISTS (
    SELECT FROM unnest(ARRAY[low, high]) ends (id) WHERE ends.id = ANY (%(ids)s) AND (
        EXISTS (SELECT FROM rumen.documents WHERE id = ends.id AND edited)
        OR (SELECT space FROM @memories m WHERE id = low) <> (SELECT space FROM @memories m WHERE id = high)
        OR NOT (SELECT @intact FROM (SELECT ends.id, NULL::text AS version) origin)))

-- name: any_condemned
SELECT EXISTS (SELECT FROM rumen.owner_links WHERE withdrawn)

-- name: delete_edges
-- An edge that a client has invalidated or made again is the client's.
WITH deleted AS (
    DELETE FROM public.memory_relationships r WHERE id IN (SELECT edge_id FROM rumen.owner_links WHERE withdrawn)
      AND coalesce(to_jsonb(r) ->> 'inferred_by', 'rumen') = 'rumen' AND to_jsonb(r) ->> 'invalid_at' IS NULL
    RETURNING id),
kept AS (UPDATE rumen.owner_links SET withdrawn = false WHERE withdrawn AND edge_id NOT IN (TABLE deleted))
DELETE FROM rumen.owner_links WHERE withdrawn AND edge_id IN (TABLE deleted)

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    -- A link that a client has made again is the client's.
    DELETE FROM public.memory_relationships r
    WHERE coalesce(to_jsonb(r) ->> 'inferred_by' = 'rumen', id IN (SELECT edge_id FROM rumen.owner_links));
    GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'links deleted: %', n;
END $$;

-- name: forget_removed
DELETE FROM rumen.owner_links WHERE state = 'removed' AND (low = ANY (%(ids)s::uuid[]) OR high = ANY (%(ids)s::uuid[]))

-- name: links_back
-- A link is made by the later of its two memories.
SELECT d.id, other.id AS other
FROM rumen.documents d, LATERAL (
    SELECT high AS id FROM rumen.links WHERE low = d.id UNION ALL SELECT low FROM rumen.links WHERE high = d.id) ends
JOIN rumen.documents other ON other.id = ends.id
WHERE d.id = ANY (%(ids)s) AND (other.created_at, other.arrival) < (d.created_at, d.arrival)

-- name: unlink
DELETE FROM rumen.links WHERE (low = %(id)s AND high = ANY (%(others)s)) OR (high = %(id)s AND low = ANY (%(others)s))
