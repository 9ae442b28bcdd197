-- name: stage
SET work_mem = '512MB'; SET maintenance_work_mem = '3GB'; SET synchronous_commit = off;
CREATE TEMPORARY TABLE sentences (number integer PRIMARY KEY, embedding halfvec);
CREATE TEMPORARY TABLE staged (
    number integer, space text, project text, created_at timestamptz, text text,
    copy_key uuid, weights sparsevec, terms integer[], first integer, second integer)

-- name: indexes
SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
WHERE NOT indisprimary
  AND indrelid = ANY ('{public.memory_items, rumen.documents, rumen.vectors_local, rumen.outcomes}'::regclass[])

-- name: fill
-- The hash is that of the fragment `memories`.
SET LOCAL session_replication_role = replica;
CREATE TEMPORARY VIEW seeded AS
SELECT *, md5(number::text)::uuid AS id,
       md5(concat_ws('|', rumen.text_version(text, space), project, 'fact', 'open', extract(epoch FROM created_at))) AS hash
FROM staged;

UPDATE rumen.installation SET embedder = 'local';
INSERT INTO memory_items (id, content, space, project, created_at) SELECT id, text, space, project, created_at FROM seeded;
INSERT INTO rumen.documents
    (id, arrival, kind, hash, space, project, created_at, text, source_type, copy_key, weights, terms, routine)
OVERRIDING SYSTEM VALUE
SELECT id, number + 1, 'memory', hash, space, project, created_at, text, 'fact', copy_key, weights, terms, false FROM seeded;
SELECT setval(pg_get_serial_sequence('rumen.documents', 'arrival'), count(*)) FROM staged;
INSERT INTO rumen.vectors_local (id, arrival, created_at, kind, space, project, embedding)
SELECT id, s.number + 1, created_at, 'memory', space, project, l2_normalize(a.embedding + b.embedding)
FROM seeded s JOIN sentences a ON a.number = first JOIN sentences b ON b.number = second
WHERE a.embedding IS NOT NULL AND b.embedding IS NOT NULL;
INSERT INTO rumen.outcomes (id, stage, feed, hash, outcome, reason, space)
SELECT id, stage, 'memory_items', hash, 'done', 'seeded', CASE stage WHEN 'extract' THEN space END
FROM seeded, unnest('{extract, index, relate}'::text[]) stage;
INSERT INTO rumen.frequencies (space, term, documents, project)
SELECT space, term, count(*), CASE WHEN min(number) = max(number) THEN min(number) ELSE 0 END
FROM (SELECT space, terms, ('x' || left(md5(project), 8))::bit(32)::integer AS number FROM staged OFFSET 0) s,
     unnest(terms || 0) term
GROUP BY space, term;

CREATE TEMPORARY TABLE pairs AS
SELECT gen_random_uuid() AS id, space, array_agg(id) AS members, array_agg(DISTINCT project) AS projects,
       min(text) AS text, max(created_at) AS created_at
FROM (SELECT *, row_number() OVER (PARTITION BY space ORDER BY number) - 1 AS place FROM seeded) placed
WHERE place % 10 < 2 GROUP BY space, place / 10 HAVING count(*) = 2;
INSERT INTO rumen.patterns (id, space, signal_id, method, shown, written_for, revision)
SELECT id, space, members[2], 'model', members, 2, nextval('rumen.revisions') FROM pairs;
INSERT INTO rumen.members (pattern_id, id, strength) SELECT id, unnest(members), 0.1 FROM pairs;
WITH job AS (INSERT INTO rumen_jobs (triggered_by, status, completed_at) VALUES ('manual', 'done', now()) RETURNING id)
INSERT INTO rumen_insights (id, job_id, space, source_memory_ids, projects, insight_text, confidence, created_at)
SELECT id, (TABLE job), space, members, projects, format('%s [#%s]', text, left(members[1]::text, 8)), 0.5, created_at
FROM pairs

-- name: finish_duties
-- They go through a store once, and a new store has them behind it.
INSERT INTO rumen.duties (name, due_at) SELECT unnest(%s::text[]), 'infinity'

-- name: is_swept
SELECT true FROM rumen.duties WHERE name = 'sweep' AND due_at > now() AND worker IS NULL
