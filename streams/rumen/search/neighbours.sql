-- fragment: in_scope
-- Over a document or vector `d` of the space of a query `q`.
(d.kind = ANY (%(kinds)s::text[]) AND (%(project)s::text IS NULL OR d.project = %(project)s)
 AND (d.created_at, d.arrival) < (q.before_at, q.before_arrival)
 AND (d.created_at, d.arrival) > (q.after_at, q.after_arrival)
 AND d.id <> ALL (%(without)s::uuid[]))

-- fragment: batch_indexed_at
(SELECT max(at) FROM rumen.outcomes WHERE id = ANY (%(batch)s) AND stage = 'index')

-- name: probes
SELECT d.id, d.hash, d.kind, d.space, d.project, d.routine IS TRUE AS routine,
       d.created_at, d.arrival, sparsevec_send(d.weights) AS weights,
       (SELECT embedding::text FROM @{vectors} v WHERE %(vectors)s AND v.id = d.id) AS vector
FROM rumen.documents d WHERE d.id = ANY (%(ids)s) ORDER BY d.created_at, d.arrival

-- name: prefer_indexes
-- Statistics lag far behind a backfill.
SELECT set_config('enable_seqscan', 'off', true), set_config('hnsw.iterative_scan', %(walk)s, true)

-- name: find
WITH q AS MATERIALIZED (
    SELECT n, weights::sparsevec AS weights, terms::integer[] AS terms, vector::halfvec AS vector, home,
           space, @space_is_small AS is_small,
           coalesce(before_at, 'infinity') AS before_at, coalesce(before_arrival, 0) AS before_arrival,
           coalesce(after_at, '-infinity') AS after_at, coalesce(after_arrival, 0) AS after_arrival
    FROM unnest(%(weights)b::text[], %(terms)b::text[], %(vectors)s::text[], %(homes)s::text[], %(spaces)s::text[],
                %(before_at)s::timestamptz[], %(before_arrival)s::bigint[],
                %(after_at)s::timestamptz[], %(after_arrival)s::bigint[])
         WITH ORDINALITY
             AS q (weights, terms, vector, home, space, before_at, before_arrival, after_at, after_arrival, n))
SELECT (
    -- A graph walk gives up after 20,000 vectors, too few to meet enough of a very small share of them.
    WITH exact_below AS MATERIALIZED (
        SELECT greatest(%(exact_below)s, (
            SELECT documents / 500 FROM rumen.frequencies WHERE term = 0 AND space = q.space AND %(thorough)s))),
    reach AS MATERIALIZED (
        SELECT d.id FROM rumen.documents d WHERE d.space = q.space AND @in_scope LIMIT (TABLE exact_below)),
    small AS MATERIALIZED (SELECT count(*) < (TABLE exact_below) AS exact FROM reach),
    -- The graph's walk meets twice as many as are wanted anyway. Those from other projects are kept.
    nearest AS (
        SELECT id, project, row_number() OVER () AS place FROM (
            (SELECT d.id, d.project FROM @{vectors} d
             WHERE q.vector IS NOT NULL AND NOT (SELECT exact FROM small) AND NOT q.is_small
               AND coalesce(d.space = q.space, false) AND @in_scope
             ORDER BY d.embedding <#> q.vector LIMIT 2 * %(per_arm)s)
            UNION ALL
            -- `+ 0` keeps a small space off the graph.
            (SELECT d.id, d.project FROM @{vectors} d
             WHERE q.vector IS NOT NULL AND NOT (SELECT exact FROM small) AND q.is_small AND d.space = q.space AND @in_scope
             ORDER BY (d.embedding <#> q.vector) + 0 LIMIT 2 * %(per_arm)s)) walked),
    -- The inner LIMIT bounds a query whose every term is common, and keeps the plan on the term index.
    sharing AS MATERIALIZED (
        SELECT d.id, d.project, d.weights <#> q.weights AS distance FROM (
            SELECT id, kind, project, created_at, arrival, weights FROM @sharing_terms d
            WHERE NOT (SELECT exact FROM small) LIMIT 20000) d
        WHERE @in_scope),
    candidates AS (
        SELECT id FROM reach WHERE (SELECT exact FROM small)
        UNION SELECT id FROM nearest WHERE place <= %(per_arm)s OR project <> q.home
        UNION (SELECT id FROM sharing ORDER BY distance LIMIT %(per_arm)s)
        UNION (SELECT id FROM sharing WHERE project <> q.home ORDER BY distance LIMIT %(per_arm)s)),
    scored AS MATERIALIZED (
        SELECT c.id, d.hash, d.project, d.kind = 'memory' AND d.routine IS NOT TRUE AS citable,
               -(d.weights <#> q.weights) AS keyword,
               (SELECT -(v.embedding <#> q.vector) FROM @{vectors} v
                WHERE q.vector IS NOT NULL AND v.id = c.id) AS cosine
        FROM candidates c,
             LATERAL (SELECT hash, kind, project, routine, weights FROM rumen.documents WHERE id = c.id OFFSET 0) d),
    placed AS (
        SELECT *, row_number() OVER (PARTITION BY project = q.home ORDER BY cosine DESC NULLS LAST) AS by_cosine,
               row_number() OVER (PARTITION BY project = q.home ORDER BY keyword DESC) AS by_keyword
        FROM scored
        -- One that is about to get its vector would be misjudged now. It will look forward itself.
        WHERE cosine IS NOT NULL OR q.vector IS NULL OR EXISTS (
            SELECT FROM rumen.outcomes o WHERE o.id = scored.id AND o.stage = 'index' OFFSET 0))
    SELECT coalesce(json_agg(json_build_array(id, hash, project, citable, cosine, keyword)), '[]')::text FROM placed
    WHERE (cosine IS NOT NULL AND by_cosine <= %(per_arm)s) OR (keyword > 0 AND by_keyword <= %(per_arm)s)
) AS found
FROM q ORDER BY n

-- name: maybe_overtaken
-- Looks at only so many later signals, and assumes the worst of the rest.
SELECT oldest.space
FROM unnest(%(spaces)s::text[], %(created_at)s::timestamptz[], %(arrival)s::bigint[]) oldest (space, created_at, arrival),
     unnest('{memory,session}'::text[]) signal (kind), LATERAL (
    SELECT (SELECT at FROM rumen.outcomes o WHERE o.id = d.id AND o.stage = 'index') AS indexed_at
    FROM rumen.documents d
    WHERE d.space = oldest.space AND d.kind = signal.kind
      AND (created_at, arrival) > (oldest.created_at, oldest.arrival) AND id <> ALL (%(batch)s)
    ORDER BY created_at, arrival LIMIT 500) later
GROUP BY oldest.space HAVING count(*) >= 500 OR min(indexed_at) <= @batch_indexed_at

-- name: overtook
SELECT id FROM rumen.outcomes WHERE id = ANY (%(later)s) AND stage = 'index' AND at <= @batch_indexed_at

-- name: notes
SELECT d.id, d.hash, d.space, d.project, d.created_at, d.arrival, d.text, d.source_type,
       (SELECT halfvec_send(embedding) FROM @{vectors} v WHERE %(vectors)s AND v.id = d.id) AS vector,
       ARRAY(SELECT verdict FROM rumen.apart WHERE id = d.id ORDER BY verdict) AS verdicts,
       ARRAY(SELECT side FROM rumen.apart WHERE id = d.id ORDER BY verdict) AS sides
FROM rumen.documents d WHERE d.id = ANY (%(ids)s) AND d.routine IS NOT TRUE
