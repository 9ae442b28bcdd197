-- name: unfinished
WITH asked AS MATERIALIZED (
    SELECT id, hash, rumen_processed_at IS NULL AS unstamped,
           CASE WHEN EXISTS (SELECT FROM rumen.documents d WHERE d.id = s.id OFFSET 0) THEN hidden ELSE false END AS exposed
    FROM @sessions s WHERE id = ANY (%(ids)s))
SELECT id FROM asked s
WHERE exposed
   OR NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = s.id AND o.hash = s.hash
                  AND (@finished OR (o.stage, o.outcome) = ('extract', 'parked')) OFFSET 0)
   OR unstamped AND (SELECT 'stamp' = ANY (writes) FROM rumen.installation) AND EXISTS (
       SELECT FROM rumen.outcomes o WHERE o.id = s.id AND o.stage = 'stamp' AND o.outcome <> 'done' OFFSET 0)
UNION
SELECT id FROM (@list_handled UNION ALL @list_indexed) known WHERE id = ANY (%(ids)s) AND id NOT IN (SELECT id FROM asked)

-- fragment: list_handled
SELECT id FROM rumen.outcomes WHERE feed = 'memory_sessions' AND @stands_for_a_row

-- fragment: list_indexed
SELECT id FROM rumen.documents WHERE kind = 'session'

-- fragment: is_deleted
NOT EXISTS (SELECT FROM @sessions s WHERE s.id = known.id OFFSET 0)

-- name: list_stored
SELECT id, coalesce(extract(epoch FROM ended_at), 'infinity') AS rank FROM @sessions s

-- name: list_deleted
SELECT id, @is_deleted AS suspect FROM (@list_handled) known

-- name: list_deleted_from_index
SELECT id, @is_deleted AS suspect FROM (@list_indexed) known

-- name: forgotten
SELECT id FROM rumen.documents d
WHERE id = ANY (%(ids)s) AND kind = 'session'
  AND (SELECT hash FROM @sessions s WHERE s.id = d.id) IS DISTINCT FROM d.hash

-- name: read
-- The table has no time of change, so a version is as old as the outcome that first recorded it. A session that
-- Rumen has never seen goes by its own dates; a web one also by when it arrived, since the stamp locks it.
SELECT s.id, s.hash, s.session_id, s.project,
       CASE WHEN s.state = 'open' AND s.hidden THEN 'hidden' ELSE s.state END AS state,
       CASE WHEN s.state = 'open' AND octet_length(s.summary) <= %(max_bytes)s THEN s.summary END AS summary,
       least(greatest(s.ended_at, '0002-01-01'), '9998-01-01') AS ended_at,
       quiet_at, quiet_at <= now() AS quiet
FROM @sessions s LEFT JOIN rumen.outcomes o ON o.id = s.id AND o.stage = 'extract', greatest(
    now(), make_interval(secs => %(quiet)s) +
       CASE WHEN o.hash = s.hash THEN o.at
            WHEN o.id IS NOT NULL THEN now()
            WHEN s.session_id LIKE 'web:%%' THEN least(greatest(s.ended_at, s.created_at), now())
            ELSE least(s.ended_at, now()) END) quiet_at
WHERE s.id = ANY (%(ids)s) ORDER BY s.ended_at

-- name: any_indexed
SELECT EXISTS (SELECT FROM rumen.documents WHERE kind = 'session')

-- name: exposed
SELECT id FROM @sessions s WHERE hidden AND id IN (SELECT id FROM rumen.documents WHERE kind = 'session')

-- name: reuse_stored
INSERT INTO rumen.vectors_openai (id, arrival, created_at, kind, space, project, embedding)
SELECT d.id, d.arrival, d.created_at, d.kind, d.space, d.project, l2_normalize(s.summary_embedding)::halfvec
FROM rumen.documents d JOIN @sessions s USING (id, hash)
WHERE d.id = ANY (%(ids)s) AND (SELECT embedder FROM rumen.installation) = 'openai'
  AND vector_dims(s.summary_embedding) = 1536 AND vector_norm(s.summary_embedding) > 0
  AND coalesce(s.metadata ->> 'embedding_model', %(space)s) = %(space)s
FOR KEY SHARE OF d
ON CONFLICT DO NOTHING

-- name: own_memories
-- For a session, and for a memory that sums one up: the memories that describe the same event.
SELECT d.id AS signal, own.id, own.copy_key = d.copy_key OR own.source_type = 'session_summary' AS is_summary
FROM rumen.documents d, LATERAL (
    SELECT id, space, copy_key, source_type FROM rumen.documents
    WHERE kind = 'memory' AND copy_key = d.copy_key AND d.kind = 'session'
    UNION
    SELECT id, space, copy_key, source_type FROM rumen.documents WHERE kind = 'memory' AND session = d.session) own
WHERE d.id = ANY (%(ids)s) AND (d.kind = 'session' OR d.source_type = 'session_summary') AND own.id <> d.id
  AND own.space = d.space

-- name: record_jobs
-- One job for each version of a session, however often it is handled.
INSERT INTO public.rumen_jobs
    (id, triggered_by, status, sessions_processed, source_session_ids, started_at, completed_at)
SELECT md5(id::text || hash)::uuid, 'session_end', 'done', 1, ARRAY[id], clock_timestamp(), clock_timestamp()
FROM unnest(%(ids)s::uuid[], %(hashes)s::text[]) handled (id, hash)
ON CONFLICT DO NOTHING

-- name: lock
-- Waiting for the owner's transaction would hold up every other insight.
SELECT id FROM public.memory_sessions WHERE id = ANY (%(ids)s) FOR NO KEY UPDATE SKIP LOCKED

-- name: stamp
WITH unchanged AS (
    SELECT id FROM @sessions s JOIN unnest(%(ids)s::uuid[], %(hashes)s::text[]) handled (id, hash) USING (id, hash)),
stamped AS (
    UPDATE public.memory_sessions SET rumen_processed_at = now()
    WHERE id IN (SELECT id FROM unchanged) AND rumen_processed_at IS NULL)
SELECT id FROM unchanged
