-- fragment: searched
-- Over a document or vector `d`.
(d.space = @space AND d.kind = ANY (%(kinds)s::text[])
 AND (%(projects)s::text[] IS NULL OR d.project = ANY (%(projects)s::text[]))
 AND @in_time)

-- fragment: searched_by_terms
-- A large scope is cheaper to test than to look up.
CASE WHEN %(exact)s THEN @searched ELSE @searched IS TRUE END

-- fragment: in_time
((%(as_of)s::timestamptz IS NULL OR d.created_at <= %(as_of)s)
 AND (%(since)s::timestamptz IS NULL OR d.created_at >= %(since)s)
 AND (%(until)s::timestamptz IS NULL OR d.created_at < %(until)s))

-- fragment: repeats_a_turn
-- Over a document `d`.
(d.source_type IS NOT DISTINCT FROM 'quoted_lesson')

-- name: survey
SELECT embedder, (SELECT coalesce(sum(writes), 0)::bigint FROM rumen.index_writes) AS version,
       coalesce(%(project)s::text = ANY (excluded_projects), false) AS excluded,
       EXISTS (SELECT FROM rumen.names WHERE hash = %(hash)s::uuid AND space = q.space) AS is_name,
       EXISTS (SELECT FROM rumen.facts WHERE space = q.space) AS has_graph,
       EXISTS (SELECT FROM rumen.vaults WHERE space = q.space) AS has_vault,
       -- A search walks further than relate does, so reading pays for longer.
       coalesce(@cost_of_reading_space < 500, false) AS is_small,
       ARRAY(WITH RECURSIVE spelt (project) AS (
                 SELECT ''
                 UNION ALL
                 SELECT next.project FROM spelt, LATERAL (
                     SELECT project FROM rumen.documents
                     WHERE space = q.space AND lower(project) = lower(%(project)s::text) AND project > spelt.project
                     ORDER BY lower(project), project LIMIT 1) next)
             SELECT project FROM spelt WHERE project <> '' AND project <> ALL (@private_projects)) AS spellings
FROM rumen.installation, (SELECT @space AS space OFFSET 0) q

-- name: excluded
SELECT project FROM unnest(%(projects)s::text[]) project WHERE project = ANY (@private_projects)

-- name: project_names
-- Steps through the index from one name to the next.
WITH RECURSIVE named (key, project) AS (
    SELECT '', ''
    UNION ALL
    SELECT next.* FROM named, LATERAL (
        SELECT lower(project), project FROM rumen.documents
        WHERE space = @space AND lower(project) > named.key ORDER BY 1, 2 LIMIT 1) next)
SELECT project FROM (SELECT project FROM named LIMIT 5000) bounded
WHERE project <> '' AND project <> ALL (@private_projects)

-- name: still_named
-- Judged by a few of each project's documents, which is all that a hint is worth.
SELECT name FROM unnest(%(projects)s::text[]) WITH ORDINALITY asked (name, place)
WHERE EXISTS (
    SELECT FROM (SELECT * FROM rumen.documents WHERE space = @space AND lower(project) = lower(name) LIMIT 50) d
    WHERE @document_is_intact)
ORDER BY place

-- name: holding
-- One of two hashes has to begin the other. Without a letter they are numbers, which have to be equal.
SELECT id, true AS is_its_id FROM rumen.documents d WHERE id BETWEEN %(low)s::uuid AND %(high)s::uuid AND @searched IS TRUE
UNION ALL
(SELECT id, false FROM (
    SELECT id, created_at, text FROM rumen.documents d
    WHERE rumen.exact_keys(text) @> ARRAY[%(key)s::text] AND @searched IS TRUE AND NOT @repeats_a_turn
    LIMIT 1000) keyed
 WHERE %(key)s = %(thing)s::text AND %(key)s !~ '^[0-9]+$' OR EXISTS (
     SELECT FROM regexp_matches(lower(text), '\m' || %(key)s || '[0-9a-f]*(?:(?:-[0-9a-f]{4}){4}[0-9a-f]{8})?', 'g') found
     WHERE found[1] = %(thing)s
        OR (starts_with(found[1], %(thing)s) OR starts_with(%(thing)s, found[1])) AND found[1] || %(thing)s ~ '[a-f]')
 ORDER BY created_at DESC LIMIT %(limit)s)

-- name: reach
SELECT count(*) FROM (SELECT FROM rumen.documents d WHERE @searched LIMIT %(most)s) reach

-- name: prefer_indexes
-- Statistics lag far behind a backfill, and a filtered graph walk has to go on past its first finds.
SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = @{breadth}

-- name: by_keywords
-- The inner limits bound a query whose every term is common.
SELECT id::text FROM (
    (SELECT id, weights <#> %(weights)s::sparsevec AS distance FROM rumen.documents d
     WHERE terms && %(entry_terms)s::integer[] AND @searched_by_terms LIMIT %(most_postings)s)
    UNION
    (SELECT d.* FROM unnest(%(entry_pairs)s::text[]) pair, LATERAL (
         SELECT id, weights <#> %(weights)s::sparsevec FROM rumen.documents d
         WHERE terms @> pair::integer[] AND @searched_by_terms OFFSET 0) d
     LIMIT %(most_postings)s)) held
ORDER BY distance, id LIMIT %(per_arm)s

-- name: candidates
-- Of the two searches by vector one runs. `+ 0` keeps that one off the graph, and OFFSET 0 keeps the other on it.
-- A few documents may have many pieces, so those are walked also if there turn out to be too many to score.
WITH scored_pieces AS MATERIALIZED (
    SELECT id, embedding <#> %(vector)s::halfvec AS distance FROM rumen.piece_vectors d
    WHERE %(in_pieces)s AND %(exact)s AND @searched LIMIT %(most_pieces)s),
direct AS MATERIALIZED (
    SELECT unnest(%(also)s::uuid[]) AS id
    UNION
    (SELECT id FROM (
        SELECT id, kind, created_at, weights, terms FROM rumen.documents d
        WHERE created_at >= %(period_start)s::timestamptz AND created_at < %(period_end)s::timestamptz AND @searched
        ORDER BY created_at DESC LIMIT 2000) dated
     ORDER BY CASE WHEN %(by_time_alone)s THEN (kind IN ('fact', 'insight') OR kind = 'turn' AND cardinality(terms) < 8)::integer
                   ELSE (weights <#> %(weights)s::sparsevec) + coalesce(
                       (SELECT embedding <#> %(vector)s::halfvec FROM @{vectors} WHERE id = dated.id), 0) END,
              created_at DESC
     LIMIT %(per_arm)s / 2)
    UNION
    (SELECT id FROM scored_pieces ORDER BY distance LIMIT %(per_arm)s)
    UNION
    (SELECT d.id FROM (
        SELECT id, kind, space, project, created_at FROM rumen.piece_vectors
        WHERE %(in_pieces)s AND (NOT %(exact)s OR (SELECT count(*) FROM scored_pieces) = %(most_pieces)s)
        ORDER BY embedding <#> %(vector)s::halfvec OFFSET 0) d
     WHERE @searched LIMIT %(per_arm)s)
    UNION
    (SELECT d.id FROM @{vectors} d WHERE %(vector)s::halfvec IS NOT NULL AND %(exact)s AND @searched
     ORDER BY (d.embedding <#> %(vector)s::halfvec) + 0 LIMIT %(per_arm)s)
    UNION
    (SELECT d.id FROM (
        SELECT id, kind, space, project, created_at FROM @{vectors} v
        WHERE %(vector)s::halfvec IS NOT NULL AND NOT %(exact)s ORDER BY embedding <#> %(vector)s::halfvec OFFSET 0) d
     WHERE @searched LIMIT %(per_arm)s)),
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
    position, speaker, piece.start, piece.cosine, project,
    CASE WHEN kind = 'turn' AND octet_length(text) < 1000 THEN strpos(text, '?') > 0 ELSE false END,
    terms && %(standing_terms)s::integer[])), '[]')::text
FROM nearby
-- The slice unpacks a long text's terms once, and not for each of the query's.
CROSS JOIN LATERAL (
    SELECT kind, created_at, session, terms[:], weights, project, text, source_type FROM rumen.documents
    WHERE id = nearby.id OFFSET 0) d
LEFT JOIN LATERAL (SELECT position, speaker FROM rumen.turns WHERE id = nearby.id OFFSET 0) turn ON true
LEFT JOIN LATERAL (
    SELECT start, -(embedding <#> %(vector)s::halfvec) AS cosine FROM rumen.piece_vectors
    WHERE %(in_pieces)s AND octet_length(d.text) > %(long)s AND id = nearby.id ORDER BY cosine DESC LIMIT 1) piece ON true
WHERE @in_time AND NOT (@repeats_a_turn AND 'turn' = ANY (%(kinds)s))

-- name: mentions
-- The slots hold the statements of those names. `IS TRUE` leaves the terms as the only way into the index.
WITH best AS MATERIALIZED (SELECT ARRAY(
    SELECT id FROM (
        SELECT id, created_at, weights <#> %(weights)s::sparsevec AS distance FROM rumen.documents d
        WHERE %(terms)s::integer[] <> '{}' AND terms @> %(terms)s::integer[]
          AND @searched IS TRUE AND NOT @repeats_a_turn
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
       @recall_boost AS boost,
       (SELECT metadata::text FROM rumen.memories() stored
        WHERE d.kind <> 'turn' AND stored.id = d.id AND length(metadata::text) < 100000) AS metadata
FROM unnest(@{ids}::uuid[]) asked (id), LATERAL (SELECT * FROM rumen.documents WHERE id = asked.id OFFSET 0) d
WHERE d.space = @space AND @document_is_intact
