-- name: entities
SELECT n.key, e.id, e.name, e.type FROM rumen.names n JOIN rumen.entities e ON e.id = n.entity_id
WHERE n.space = %(space)s AND n.project = %(project)s AND n.key = ANY (%(keys)s)

-- name: remove_entities
DELETE FROM rumen.entities WHERE id = ANY (%(ids)s)

-- name: add_entities
WITH entities AS (
    INSERT INTO rumen.entities SELECT * FROM json_populate_recordset(NULL::rumen.entities, %(entities)s::json))
INSERT INTO rumen.names (space, project, key, entity_id)
SELECT space, project, key, entity_id FROM json_populate_recordset(NULL::rumen.names, %(names)s::json)

-- name: about
SELECT * FROM rumen.facts WHERE subject = ANY (%(ids)s)

-- name: remove
DELETE FROM rumen.facts WHERE id = ANY (%(ids)s)

-- name: add
INSERT INTO rumen.facts SELECT * FROM json_populate_recordset(NULL::rumen.facts, %(rows)s::json)

-- name: unembedded
SELECT id FROM rumen.facts JOIN rumen.outcomes USING (id)
WHERE sources && %(ids)s::uuid[] AND stage = 'index' AND outcome = 'parked'
