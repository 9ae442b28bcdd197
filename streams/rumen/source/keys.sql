-- name: page
SELECT key, k.digest IS NULL OR k.file <> coalesce(pg_relation_filenode(mapped.oid), mapped.oid) AS is_new
FROM (SELECT @named_table::oid AS oid FROM (SELECT table_name AS name FROM rumen.source) s) mapped,
     rumen.mapped_keys(%(after)s, %(limit)s) WITH ORDINALITY page (key, n)
LEFT JOIN LATERAL (SELECT digest, file FROM rumen.source_keys WHERE md5(key::text) = md5(page.key::text) OFFSET 0) k ON true
ORDER BY n

-- fragment: asked
(SELECT key, n FROM jsonb_array_elements(%(keys)s) WITH ORDINALITY asked (key, n)) asked

-- name: note
-- Returns the ids that these keys had. One whose key another row has taken is dropped, and so is gone for good.
WITH known AS MATERIALIZED (
    SELECT k.id, r.file, r.digest, k.file <> r.file AND k.digest <> r.digest AS taken,
           (k.file, k.digest) IS DISTINCT FROM (r.file, r.digest) AND r.digest IS NOT NULL AS changed
    FROM @asked, LATERAL (SELECT * FROM rumen.source_keys WHERE md5(key::text) = md5(asked.key::text) OFFSET 0) k
    LEFT JOIN LATERAL rumen.mapped_row(k.key) r ON true),
dropped AS (DELETE FROM rumen.source_keys WHERE id = ANY (ARRAY(SELECT id FROM known WHERE taken))),
updated AS (
    UPDATE rumen.source_keys k SET file = known.file, digest = known.digest FROM known
    WHERE k.id = known.id AND changed AND taken IS NOT TRUE)
SELECT id FROM known WHERE taken

-- name: add
-- In the order given, which dates the rows that have no date.
INSERT INTO rumen.source_keys (id, key, file, digest)
SELECT r.id, new.key, r.file, r.digest
FROM (SELECT key FROM @asked
      WHERE NOT EXISTS (SELECT FROM rumen.source_keys WHERE md5(key::text) = md5(asked.key::text) OFFSET 0)
      ORDER BY n OFFSET 0) new, rumen.mapped_row(new.key) r
WHERE r.id IS NOT NULL AND NOT EXISTS (SELECT FROM rumen.own_memories WHERE id = r.id OFFSET 0)
  AND NOT EXISTS (SELECT FROM rumen.left_out WHERE mark = @row_mark OFFSET 0)
ON CONFLICT DO NOTHING

-- name: any_left_out
SELECT FROM rumen.left_out LIMIT 1

-- name: left_out_page
SELECT key, EXISTS (SELECT FROM rumen.mapped_row(key) r JOIN rumen.left_out ON mark = @row_mark OFFSET 0) AS is_left_out
FROM rumen.mapped_keys(%(after)s, %(limit)s) WITH ORDINALITY page (key, n) ORDER BY n

-- name: leave_out
INSERT INTO rumen.left_out (mark, key_mark)
SELECT @row_mark, md5(key::text)::uuid FROM @asked, rumen.mapped_row(key) r WHERE r.digest IS NOT NULL
ON CONFLICT DO NOTHING

-- name: note_deleted
-- A notice from before the forget may come again.
DELETE FROM rumen.left_out USING @asked
WHERE key_mark = md5(asked.key::text)::uuid AND at < to_timestamp((%(committed_ms)s::bigint[])[n] / 1000.0)

-- name: ids
SELECT (SELECT id FROM rumen.source_keys WHERE md5(key::text) = md5(asked.key::text)) FROM @asked ORDER BY n

-- name: of
SELECT id, key FROM @keys k WHERE id = ANY (%(ids)s)

-- name: all_ids
SELECT id FROM rumen.source_keys UNION SELECT id FROM rumen.own_memories UNION SELECT id FROM rumen.lessons

-- name: list
SELECT id FROM rumen.source_keys

-- name: turning
-- A row whose time is put off, as a read does to a TTL, keeps its place and is looked at again then.
SELECT r.turns_at, array_agg(k.id) AS ids FROM rumen.source_keys k, rumen.mapped_row(k.key, ARRAY['turns_at']) r
WHERE k.id = ANY (%(ids)s) AND r.turns_at IS NOT NULL AND NOT EXISTS (
    SELECT FROM rumen.queue q
    WHERE q.id = k.id AND q.kind = %(kind)s AND q.due_at BETWEEN now() AND r.turns_at + interval '1 second' OFFSET 0)
GROUP BY 1

-- name: prune
DELETE FROM rumen.source_keys WHERE id IN (
    SELECT k.id FROM rumen.outcomes o, LATERAL (SELECT id FROM rumen.source_keys WHERE id = o.id OFFSET 0) k
    WHERE o.stage = 'extract' AND o.hash = 'gone' AND NOT EXISTS (SELECT FROM @memories m WHERE m.id = k.id OFFSET 0)
    LIMIT %(limit)s)

-- name: rewind
UPDATE rumen.cursors SET position = NULL WHERE name = %(name)s
