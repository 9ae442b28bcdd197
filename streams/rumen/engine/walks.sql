-- name: page
-- The suspects, and the last row of a full page. A column that the listing lacks resolves to the one in `absent`.
SELECT id, suspect, rank, n = %(limit)s AS is_last FROM (
    SELECT *, row_number() OVER (ORDER BY id) AS n FROM (
        SELECT listed.* FROM (SELECT true AS suspect, '-infinity'::numeric AS rank) absent, LATERAL (
            SELECT id, suspect, rank FROM (@{listing}) given) listed
        WHERE %(after)s::uuid IS NULL OR id > %(after)s ORDER BY id LIMIT %(limit)s) page) numbered
WHERE suspect OR n = %(limit)s ORDER BY n

-- name: cursor
SELECT position, whole FROM rumen.cursors WHERE name = %(name)s

-- name: move
INSERT INTO rumen.cursors (name, position) VALUES (%(name)s, %(position)s::jsonb)
ON CONFLICT (name) DO UPDATE SET position = excluded.position

-- name: finish
DELETE FROM rumen.cursors WHERE name = %(name)s
