-- fragment: searched
-- Over a document or vector `d`.
(d.space = @space AND d.kind = ANY (%(kinds)s::text[])
 AND (%(projects)s::text[] IS NULL OR d.project = ANY (%(projects)s::text[]))
 AND (%(as_of)s::timestamptz IS NULL OR d.created_at <= %(as_of)s))

-- name: survey
SELECT embedder, (SELECT coalesce(sum(writes), 0)::bigint FROM rumen.index_writes) AS version,
       coalesce(%(project)s::text = ANY (excluded_projects), false) AS excluded,
       EXISTS (SELECT FROM rumen.names WHERE hash = %(hash)s::uuid AND space = q.space) AS is_name,
       EXISTS (SELECT FROM rumen.facts WHERE space = q.space) AS has_graph,
       EXISTS (SELECT FROM rumen.vaults WHERE space = q.space) AS has_vault,
       coalesce(@space_is_small, false) AS is_small
FROM rumen.installation, (SELECT @space AS space OFFSET 0) q

-- name: reach
SELECT count(*) FROM (SELECT FROM rumen.documents d WHERE @searched LIMIT %(most)s) reach

-- name: prefer_indexes
-- Statistics lag far behind a backfill, and a filtered graph walk has to go on past its first finds.
SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100

-- name: candidates
-- Of the two searches by vector one runs. `+ 0` keeps that one off the graph, and OFFSET 0 keeps the other on it.
WITH direct AS MATERIALIZED (
    (SELECT d.id FROM @{vectors} d WHERE %(vector)s::halfvec IS NOT NULL AND %(exact)s AND @searched
     ORDER BY (d.embedding <#> %(vector)s::halfvec) + 0 LIMIT %(per_arm)s)
    UNION
    (SELECT d.id FROM (
        SELECT id, kind, space, project, created_at FROM @{vectors} v
        WHERE %(vector)s::halfvec IS NOT NULL AND NOT %(exact)s ORDER BY embedding <#> %(vector)s::halfvec OFFSET 0) d
     WHERE @searched LIMIT %(per_arm)s)
    UNION
    -- The inner LIMIT bounds a query whose every term is common. A large scope is cheaper to test than to look up.
    (SELECT id FROM (
        SELECT id, weights <#> %(weights)s::sparsevec AS distance FROM rumen.documents d
        WHERE terms && %(entry_terms)s::integer[] AND CASE WHEN %(exact)s THEN @searched ELSE @searched IS TRUE END
        LIMIT %(most_postings)s) held
     ORDER BY distance LIMIT %(per_arm)s)),
-- The turns around a match, and the insight that it is in, whichever project that is filed under.
nearby AS (
    SELECT id FROM direct
    UNION
    SELECT near.id FROM direct, LATERAL (
        SELECT near.id FROM rumen.turns t JOIN rumen.turns near
          ON near.episode_id = t.episode_id AND near.position BETWEEN t.position - 1 AND t.position + 1
        WHERE t.id = direct.id
        UNION ALL
        SELECT pattern_id FROM rumen.members WHERE id = direct.id OFFSET 0) near)
SELECT coalesce(json_agg(json_build_array(
    nearby.id, kind, extract(epoch FROM created_at), session, cardinality(terms),
    (SELECT -(embedding <#> %(vector)s::halfvec) FROM @{vectors} v
     WHERE v.id = nearby.id AND %(vector)s::halfvec IS NOT NULL),
    -(weights <#> %(weights)s::sparsevec),
    ARRAY(SELECT term FROM unnest(%(terms)s::integer[]) term WHERE term = ANY (terms)),
    position, speaker)), '[]')::text
FROM nearby
CROSS JOIN LATERAL (SELECT * FROM rumen.documents WHERE id = nearby.id OFFSET 0) d
LEFT JOIN LATERAL (SELECT position, speaker FROM rumen.turns WHERE id = nearby.id OFFSET 0) turn ON true
WHERE %(as_of)s::timestamptz IS NULL OR created_at <= %(as_of)s

-- name: mentions
-- The slots hold the statements of those names. `IS TRUE` leaves the terms as the only way into the index.
WITH best AS MATERIALIZED (SELECT ARRAY(
    SELECT id FROM (
        SELECT id, created_at, weights <#> %(weights)s::sparsevec AS distance FROM rumen.documents d
        WHERE %(terms)s::integer[] <> '{}' AND terms @> %(terms)s::integer[]
          AND (@searched AND (kind = 'note' OR project = coalesce(%(project)s::text, project))) IS TRUE
        LIMIT 2000) held
    ORDER BY distance, created_at DESC LIMIT %(limit)s) AS ids),
shown AS MATERIALIZED (@{visible})
SELECT shown.*, array_position(best.ids, shown.id) AS place, shown.id IN (@{outdated}) AS outdated, home.note, home.path
FROM best, shown LEFT JOIN (@{homes}) home ON home.section = shown.id
ORDER BY place

-- name: visible
SELECT d.id, d.kind, d.project, d.created_at, d.text, d.sources,
       ARRAY(SELECT DISTINCT (SELECT project FROM rumen.documents WHERE id = source)
             FROM unnest(d.sources) source ORDER BY 1) AS projects,
       (SELECT message_id FROM rumen.turns WHERE id = d.id) AS message_id,
       @recall_boost AS boost
FROM unnest(@{ids}::uuid[]) asked (id), LATERAL (SELECT * FROM rumen.documents WHERE id = asked.id OFFSET 0) d
WHERE d.space = @space AND @document_is_intact
