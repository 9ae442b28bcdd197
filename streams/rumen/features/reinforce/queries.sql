-- fragment: items
-- A column that this store lacks resolves to the one in `absent`.
(SELECT item.*
 FROM (SELECT 0 AS recall_count, NULL::timestamptz AS last_recalled_at, NULL::numeric AS recall_boost) absent,
 LATERAL (SELECT id, recall_count, coalesce(extract(epoch FROM last_recalled_at)::float8, 0) AS recalled_at,
                 recall_boost::float8 AS stored
          FROM public.memory_items) item)

-- fragment: item_changed
-- Over an item `m` and its row `b` of rumen.boosts, which may be missing.
((m.recall_count, m.recalled_at, m.stored)
     <> (coalesce(b.recall_count, 0), coalesce(b.recalled_at, 0), coalesce(b.stored, 1))
 OR b.boost <> b.stored AND NOT b.allowed AND (SELECT 'reinforce' = ANY (writes) FROM rumen.installation))

-- fragment: with_boost
LEFT JOIN LATERAL (SELECT * FROM rumen.boosts WHERE memory_id = m.id OFFSET 0) b ON true

-- name: unfinished
-- Only a log that has gained something counts, since a purge sends no usable notice.
SELECT m.id FROM @items m @with_boost
LEFT JOIN (
    SELECT memory_id, count(*) AS logged, extract(epoch FROM max(created_at))::float8 AS logged_at,
           count(*) FILTER (WHERE cited) AS cited,
           extract(epoch FROM max(created_at) FILTER (WHERE cited))::float8 AS cited_at
    FROM public.memory_recall_log WHERE memory_id = ANY (%(ids)s)
    GROUP BY memory_id) log ON log.memory_id = m.id
WHERE m.id = ANY (%(ids)s) AND m.stored IS NOT NULL
  AND (@item_changed OR log.logged > coalesce(b.logged, 0) OR log.logged_at > b.logged_at
       OR log.cited > b.cited OR log.cited_at > b.cited_at)

-- name: list_items
SELECT m.id, m.stored IS NOT NULL AND (@item_changed OR b.boost <> b.stored) AS suspect FROM @items m @with_boost

-- name: list_log
SELECT memory_id AS id FROM public.memory_recall_log

-- name: changed_unannounced
SELECT m.id FROM @items m @with_boost
WHERE m.id = ANY (%(ids)s) AND (@item_changed OR %(writing)s AND b.boost <> b.stored)

-- name: read
SELECT m.id, m.stored, m.recall_count, m.recalled_at, log.*,
       (extract(epoch FROM now())::float8 - coalesce(nullif(m.recalled_at, 0), nullif(log.logged_at, 0), '-infinity'))
           / 86400 AS idle_days,
       coalesce(log.logged = b.logged AND log.cited > b.cited, false) AS only_cited,
       coalesce(b.written_at > now() - make_interval(secs => %(rest)s), false) AS just_written,
       coalesce(@item_changed OR b.memory_id IS NULL OR %(writing)s AND b.boost <> b.stored
                OR EXISTS (SELECT FROM rumen.queue q WHERE q.id = m.id AND q.kind = 'boost' AND q.due_at <= now())
                OR (log.logged, log.logged_at, log.cited, log.cited_at) <> (b.logged, b.logged_at, b.cited, b.cited_at)
                OR NOT EXISTS (SELECT FROM rumen.outcomes o WHERE o.id = m.id AND o.stage = 'reinforce'),
                false) AS stale
FROM @items m LEFT JOIN rumen.boosts b ON b.memory_id = m.id, LATERAL (
    SELECT count(*) AS logged, coalesce(extract(epoch FROM max(created_at))::float8, 0) AS logged_at,
           count(*) FILTER (WHERE cited) AS cited,
           coalesce(extract(epoch FROM max(created_at) FILTER (WHERE cited))::float8, 0) AS cited_at,
           count(*) FILTER (WHERE recent) AS recent, count(*) FILTER (WHERE recent AND cited) AS recent_cited
    FROM (SELECT cited, created_at, created_at >= now() - make_interval(days => %(window)s) AS recent
          FROM public.memory_recall_log WHERE memory_id = m.id) hits) log
WHERE m.id = ANY (%(ids)s)

-- name: write
-- Not `set_recall_boost`: it waits for locked rows, and a deadlock could then abort one of the owner's recalls.
WITH free AS (SELECT id FROM public.memory_items WHERE id = ANY (%(ids)s) FOR NO KEY UPDATE SKIP LOCKED)
UPDATE public.memory_items m SET recall_boost = new.boost
FROM unnest(%(ids)s::uuid[], %(boosts)s::float8[]) new (id, boost) JOIN free USING (id)
WHERE m.id = new.id RETURNING m.id

-- name: record
INSERT INTO rumen.boosts AS old (memory_id, boost, written, written_at, stored, allowed,
                                 recall_count, recalled_at, logged, logged_at, cited, cited_at)
SELECT id, boost, written, CASE WHEN written THEN now() END, CASE WHEN written THEN boost ELSE stored END, %(allowed)s,
       recall_count, recalled_at, logged, logged_at, cited, cited_at
FROM unnest(%(id)s::uuid[], %(boost)s::float8[], %(written)s::boolean[], %(stored)s::float8[],
            %(recall_count)s::integer[], %(recalled_at)s::float8[], %(logged)s::integer[], %(logged_at)s::float8[],
            %(cited)s::integer[], %(cited_at)s::float8[])
     new (id, boost, written, stored, recall_count, recalled_at, logged, logged_at, cited, cited_at)
ON CONFLICT (memory_id) DO UPDATE
SET boost = excluded.boost, stored = excluded.stored, allowed = excluded.allowed,
    written = old.written OR excluded.written, written_at = coalesce(excluded.written_at, old.written_at),
    recall_count = excluded.recall_count, recalled_at = excluded.recalled_at, logged = excluded.logged,
    logged_at = excluded.logged_at, cited = excluded.cited, cited_at = excluded.cited_at

-- name: forget
DELETE FROM rumen.boosts WHERE memory_id = ANY (%(ids)s)

-- name: purge
DO $$ DECLARE n bigint; BEGIN
    IF EXISTS (SELECT FROM rumen.boosts WHERE written) THEN
        UPDATE public.memory_items SET recall_boost = 1
        WHERE recall_boost <> 1 AND id IN (SELECT memory_id FROM rumen.boosts WHERE written);
        GET DIAGNOSTICS n = ROW_COUNT; RAISE INFO 'boosts reset to 1: %', n;
    END IF;
END $$;

-- name: recorded
SELECT memory_id, boost FROM rumen.boosts WHERE memory_id = ANY (%(ids)s)
