-- name: begin
-- A whole sweep that was cut short is finished first.
WITH asked AS (
    UPDATE rumen.duties SET asked = false WHERE name = %(duty)s AND asked
      AND NOT EXISTS (SELECT FROM rumen.cursors WHERE whole AND name = ANY (%(names)s)) RETURNING true)
INSERT INTO rumen.cursors (name, whole) SELECT unnest(%(names)s::text[]), true FROM asked
ON CONFLICT (name) DO UPDATE SET position = NULL, whole = true

-- name: end
UPDATE rumen.duties SET due_at = '-infinity'
WHERE name = %(duty)s AND asked OR name = %(sender)s AND EXISTS (SELECT FROM rumen.swept)

-- name: note
INSERT INTO rumen.swept (feed, id, rank) SELECT %(feed)s, * FROM unnest(%(ids)b::uuid[], %(ranks)s::numeric[])
ON CONFLICT DO NOTHING

-- name: any_noted
SELECT EXISTS (SELECT FROM rumen.swept)

-- name: take
WITH taken AS (
    DELETE FROM rumen.swept WHERE feed = %(feed)s AND id = ANY (ARRAY(
        SELECT id FROM rumen.swept WHERE feed = %(feed)s AND (%(id)s::uuid IS NULL OR (rank, id) > (%(rank)s, %(id)s))
        ORDER BY rank, id LIMIT %(limit)s))
    RETURNING rank, id)
SELECT rank, id FROM taken ORDER BY rank, id
