-- name: own_rows
SELECT id, NULL::uuid AS mark FROM rumen.own_memories WHERE space = %(space)s

-- name: mapped_page
SELECT page.key, (SELECT id FROM rumen.source_keys WHERE md5(key::text) = md5(page.key::text)) AS id,
       CASE WHEN r.space = %(space)s THEN @row_mark END AS mark,
       md5(page.key::text)::uuid AS key_mark
FROM rumen.mapped_keys(%(after)s, %(limit)s) WITH ORDINALITY page (key, n)
LEFT JOIN LATERAL rumen.mapped_row(page.key) r ON true ORDER BY n

-- name: memories
SELECT id, CASE WHEN NOT %(owned)s THEN @memory_mark END AS mark FROM rumen.memories() stored WHERE space = %(space)s

-- name: memory_sessions
SELECT id, CASE WHEN NOT %(owned)s THEN @session_mark END AS mark FROM public.memory_sessions session

-- name: memory_inbox
SELECT id, NULL::uuid AS mark FROM public.memory_inbox

-- name: leave_out
WITH unnamed AS (DELETE FROM rumen.source_keys WHERE id = ANY (%(ids)s::uuid[]))
INSERT INTO rumen.left_out (mark, key_mark)
SELECT * FROM unnest(%(mark)s::uuid[], %(key_mark)s::uuid[]) given (mark) WHERE mark IS NOT NULL
ON CONFLICT (mark) DO UPDATE SET at = excluded.at

-- name: lock
-- The lock is the one that a search's log respects, so nothing is logged for these memories afterwards.
SELECT FROM public.memory_items WHERE id = ANY (%(ids)s::uuid[]) FOR UPDATE

-- name: delete_records
WITH recalls AS (DELETE FROM public.memory_recall_log WHERE memory_id = ANY (%(ids)s::uuid[])),
sessions AS (DELETE FROM public.memory_sessions WHERE id = ANY (%(ids)s::uuid[]))
DELETE FROM public.memory_inbox WHERE id = ANY (%(ids)s::uuid[])

-- name: delete
DELETE FROM @{written} WHERE id = ANY (%(ids)s::uuid[]) AND space = %(space)s RETURNING id
