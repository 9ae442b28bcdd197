-- name: is_kept
SELECT 'reinforce' = ANY (writes) AND to_regclass('public.memory_recall_log') IS NOT NULL FROM rumen.installation

-- name: add
-- As Mnestra's own `log_recall_hits` does, but without waiting for a row that the owner holds.
-- A hit that was forgotten since the search, or is being forgotten now, is logged without the query.
WITH unforgotten AS (
    SELECT id FROM public.memory_items WHERE id = ANY (%(memory_id)s::uuid[]) AND NOT archived
    FOR KEY SHARE SKIP LOCKED),
logged AS (
    INSERT INTO public.memory_recall_log (memory_id, query_hash, query_preview, score, rank, surface, source_agent)
    SELECT memory_id, md5(kept), left(kept, 200), score, rank, 'search', 'rumen'
    FROM unnest(%(memory_id)s::uuid[], %(query)s::text[], %(score)s::float8[], %(rank)s::integer[])
         recalled (memory_id, query, score, rank),
         LATERAL (SELECT CASE WHEN memory_id IN (SELECT id FROM unforgotten) THEN query END AS kept) allowed
    WHERE EXISTS (SELECT FROM public.memory_items WHERE id = recalled.memory_id)
    RETURNING memory_id),
free AS (SELECT id FROM public.memory_items WHERE id IN (SELECT memory_id FROM logged) FOR NO KEY UPDATE SKIP LOCKED)
UPDATE public.memory_items m SET recall_count = m.recall_count + times, last_recalled_at = now()
FROM (SELECT memory_id AS id, count(*) AS times FROM logged GROUP BY 1) counted JOIN free USING (id)
WHERE m.id = counted.id

-- name: may_have_written
SELECT coalesce(has_table_privilege(to_regclass('public.memory_recall_log'), 'INSERT, UPDATE'), false)

-- name: clear_queries
-- A search logs its query once for each hit, and a short query can be guessed from its hash.
UPDATE public.memory_recall_log SET query_hash = NULL, query_preview = NULL
WHERE (surface, source_agent) = ('search', 'rumen') AND query_hash IN (
    SELECT query_hash FROM public.memory_recall_log
    WHERE memory_id = ANY (%(ids)s) AND (surface, source_agent) = ('search', 'rumen'))

-- name: memories_behind
SELECT d.id, EXISTS (SELECT FROM public.memory_recall_log WHERE memory_id = d.id) AS logged FROM rumen.documents d
WHERE @is_memory AND d.id = ANY (ARRAY(
    SELECT unnest(id || sources) FROM rumen.documents WHERE id = ANY (%(ids)s)
    UNION SELECT unnest(sources) FROM rumen.facts WHERE id = ANY (%(ids)s))) AND d.space = @space AND @document_is_intact

-- name: cite
UPDATE public.memory_recall_log SET cited = true WHERE NOT cited AND id IN (
    SELECT (SELECT id FROM public.memory_recall_log WHERE memory_id = used.id ORDER BY created_at DESC LIMIT 1)
    FROM unnest(%(ids)s::uuid[]) used (id))
