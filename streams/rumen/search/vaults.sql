-- name: add
INSERT INTO rumen.vaults (id, path, space, project, inode) VALUES (%(id)s, %(path)s, %(space)s, %(project)s, %(inode)s)
ON CONFLICT (id) DO UPDATE SET project = excluded.project, inode = excluded.inode

-- name: remove
DELETE FROM rumen.vaults WHERE id = %(id)s

-- name: close
DELETE FROM rumen.vaults WHERE id = ANY (%(ids)s)

-- name: all
SELECT *, project = ANY (@excluded_projects) AS excluded FROM rumen.vaults ORDER BY path

-- name: sizes
SELECT path, project, count(n.id) AS notes, coalesce(sum(cardinality(sections)), 0) AS sections
FROM rumen.vaults v LEFT JOIN (SELECT id, vault_id, sections FROM rumen.notes) n ON n.vault_id = v.id
WHERE v.space = @space GROUP BY v.id ORDER BY path

-- name: stamps
SELECT id, path, stamp FROM rumen.notes WHERE vault_id = %(id)s

-- name: take_notes
DELETE FROM rumen.notes WHERE id = ANY (%(ids)s) RETURNING sections

-- name: add_notes
INSERT INTO rumen.notes SELECT * FROM json_populate_recordset(NULL::rumen.notes, %(notes)s::json)

-- name: named
SELECT sections[1] FROM rumen.notes n JOIN rumen.vaults v ON v.id = n.vault_id
WHERE names @> ARRAY[%(key)s::text] AND v.space = @space
  AND (%(projects)s::text[] IS NULL OR project = ANY (%(projects)s::text[]))
ORDER BY names[1] <> %(key)s, n.path LIMIT %(limit)s

-- name: homes
SELECT d.id AS section, n.id AS note, n.path
FROM rumen.documents d, LATERAL (SELECT * FROM rumen.notes WHERE id = d.session::uuid OFFSET 0) n
WHERE d.id = ANY (@{ids})

-- name: linked
-- Notes with few links come first: an index page is linked with everything.
SELECT near.note, near.section FROM rumen.notes n, LATERAL (
    SELECT other.id AS note, other.sections[1] AS section, cardinality(other.links) AS links FROM rumen.notes other
    WHERE (other.addresses && n.links OR other.links && n.addresses) AND other.vault_id = n.vault_id AND other.id <> n.id
    ORDER BY links, other.path LIMIT %(limit)s) near
WHERE n.id = %(id)s

-- name: unstamp_notes
UPDATE rumen.notes SET stamp = ''
WHERE id IN (SELECT session::uuid FROM rumen.documents WHERE id = ANY (%(ids)s) AND kind = 'note')
RETURNING vault_id
