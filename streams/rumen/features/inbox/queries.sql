-- fragment: proposals
-- The hash of a pending row covers RUMEN_WRITES, so that allowing promotion makes each of them new.
(SELECT proposal.*,
        CASE WHEN status <> 'pending' THEN 'settled'
             ELSE md5(concat_ws('|', text_hash, source_agent, project_hint, md5(metadata::text), state,
                                (SELECT 'promote' = ANY (writes) FROM rumen.installation))) END AS hash
 FROM (SELECT id, created_at, source_agent, project_hint, text, status, metadata, md5(text) AS text_hash,
              CASE WHEN status <> 'pending' THEN status
                   WHEN coalesce(nullif(btrim(project_hint, E' \t\r\n'), ''), 'global')
                        = ANY (@excluded_projects) THEN 'excluded'
                   WHEN created_at < (SELECT since FROM rumen.installation) THEN 'early'
                   ELSE 'open' END AS state
       FROM public.memory_inbox) proposal)

-- name: unfinished
SELECT id FROM @proposals p
WHERE id = ANY (%(ids)s)
  AND NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = p.id AND o.stage = 'promote' AND o.hash = p.hash OFFSET 0)
UNION ALL
SELECT id FROM rumen.outcomes o
WHERE feed = 'memory_inbox' AND @stands_for_a_row AND id = ANY (%(ids)s)
  AND NOT EXISTS (SELECT FROM public.memory_inbox i WHERE i.id = o.id OFFSET 0)

-- name: list_stored
SELECT id, coalesce(extract(epoch FROM created_at), 'infinity') AS rank FROM public.memory_inbox

-- name: list_handled
SELECT id FROM rumen.outcomes WHERE feed = 'memory_inbox' AND @stands_for_a_row

-- name: read
SELECT p.id, p.hash, p.text_hash, p.state, left(p.source_agent, 200) AS source_agent, p.project_hint,
       CASE WHEN octet_length(p.text) <= %(max_bytes)s THEN p.text END AS text, length(p.text) AS text_length,
       p.metadata::text AS metadata, paid.verdict,
       CASE WHEN paid.embedder = %(embedder)s THEN paid.embedding::text END AS vector,
       coalesce(paid.embedder = %(embedder)s, false) AS embedded
FROM @proposals p LEFT JOIN rumen.proposals paid ON paid.id = p.id AND paid.hash = p.text_hash
WHERE p.id = ANY (%(ids)s) ORDER BY p.created_at, array_position(%(ids)s, p.id)

-- name: lock
SELECT FROM public.memory_inbox WHERE id = %(id)s FOR NO KEY UPDATE

-- name: keep
INSERT INTO rumen.proposals AS old (id, hash, embedder, embedding, verdict, memory_id)
VALUES (%(id)s, %(hash)s, %(embedder)s, %(vector)s, %(verdict)s, %(memory_id)s)
ON CONFLICT (id) DO UPDATE
SET hash = excluded.hash, embedder = excluded.embedder, embedding = excluded.embedding, verdict = excluded.verdict,
    memory_id = excluded.memory_id

-- name: drop
DELETE FROM rumen.proposals WHERE id = ANY (%(ids)s) AND memory_id IS NULL

-- name: drop_indexed
DELETE FROM rumen.proposals p
WHERE memory_id IS NOT NULL AND EXISTS (
    SELECT FROM rumen.outcomes o WHERE o.id = p.memory_id AND o.feed = 'memory_items' AND @finished)

-- name: promotions
-- Only a promoter sets a promoted row's `promoted_at`. It is compared as text, so no value can make this fail.
SELECT metadata -> 'rumen' ->> 'promoted_at' FROM public.memory_inbox
WHERE status = 'promoted' AND lower(btrim(source_agent, E' \t\r\n')) = %(agent)s
  AND metadata #>> '{rumen,promoted_at}' ~ '^\d{4}-'
  AND replace(metadata #>> '{rumen,promoted_at}', ' ', 'T') COLLATE "C"
      > to_char(now() AT TIME ZONE 'UTC' - interval '24 hours', 'YYYY-MM-DD"T"HH24:MI:SS.MS')

-- name: queued_ahead
SELECT count(*) FROM rumen.tasks t JOIN public.memory_inbox i ON i.id = t.key
WHERE t.pass = 'promote' AND lower(btrim(i.source_agent, E' \t\r\n')) = %(agent)s

-- name: same_text
-- In the project, or anywhere if the store has a unique index on the text alone, as Mnestra has from 028.
-- Before that, `content_hash` is the one in `absent`.
SELECT same.id FROM (SELECT NULL::text AS content_hash, 'default'::text AS space) absent, LATERAL (
    SELECT id FROM public.memory_items
    WHERE is_active AND space = 'default' AND CASE WHEN %(hashed)s THEN content_hash = md5(%(text)s) ELSE content = %(text)s END
      AND (project = %(project)s OR EXISTS (
          SELECT FROM pg_index WHERE indrelid = 'public.memory_items'::regclass AND indisunique AND indnkeyatts = 1
            AND pg_get_indexdef(indexrelid, 1, false) IN ('content_hash', 'md5(content)', 'content')))
    LIMIT 1) same

-- name: nearest_in_store
-- What `match_memories` does, whichever signature this store has for it.
SELECT id, 1 - (embedding <=> %(vector)s::vector) AS similarity FROM public.memory_items
WHERE is_active AND NOT archived AND superseded_by IS NULL AND project = %(project)s AND embedding IS NOT NULL
ORDER BY embedding <=> %(vector)s::vector LIMIT 1

-- name: nearest_unindexed
SELECT m.id, 1 - (p.embedding <=> %(vector)s::vector) AS similarity
FROM rumen.proposals p JOIN public.memory_items m ON m.id = p.memory_id
WHERE m.is_active AND NOT m.archived AND m.project = %(project)s AND p.embedder = %(embedder)s
  AND p.embedding IS NOT NULL
ORDER BY 2 DESC LIMIT 1

-- name: settle
-- Whatever the proposer put under `rumen` is replaced, so that the audit trail is Rumen's alone.
UPDATE public.memory_inbox
SET status = %(status)s, rejection_reason = %(reason)s, promoted_memory_id = %(memory_id)s,
    metadata = CASE WHEN jsonb_typeof(metadata) = 'object' THEN metadata
                    ELSE jsonb_build_object('proposal_metadata', metadata) END
               || jsonb_build_object('rumen', %(audit)s::jsonb)
WHERE id = %(id)s
