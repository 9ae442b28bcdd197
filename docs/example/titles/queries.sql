-- name: untitled
-- Only memories in the index, which leaves out the private ones.
SELECT id FROM rumen.pins p JOIN rumen.documents USING (id)
WHERE title IS NULL AND id = ANY (%(ids)s)
  AND NOT EXISTS (SELECT FROM rumen.tasks WHERE pass = 'titles' AND key = p.id)

-- name: outdated
SELECT id FROM rumen.pins WHERE id = ANY (%(ids)s) AND version IS DISTINCT FROM %(version)s

-- name: write
UPDATE rumen.pins SET title = %(title)s, version = %(version)s WHERE id = %(id)s

-- name: withdraw
UPDATE rumen.pins SET title = NULL, version = NULL WHERE id = ANY (%(ids)s) AND title IS NOT NULL
