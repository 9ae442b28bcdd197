-- fragment: in_graph
(space = %(space)s AND project = %(project)s)

-- fragment: reaches_others
(stance = 'takes_over' OR (stance, subject) = ('ends', 'we'))

-- name: add_passages
INSERT INTO rumen.passages SELECT * FROM json_populate_recordset(NULL::rumen.passages, %(rows)s::json)
ON CONFLICT (id) DO UPDATE SET read = false, sources = excluded.sources, starts = excluded.starts, ends = excluded.ends

-- name: read_passages
SELECT * FROM rumen.passages WHERE id = ANY (%(ids)s)

-- name: passages_of
SELECT id FROM rumen.passages WHERE sources && %(ids)s::uuid[]

-- name: passages_of_unread
SELECT id FROM rumen.passages WHERE owner IN (
    SELECT owner FROM rumen.passages WHERE feed = %(feed)s AND NOT read AND (%(ids)s::uuid[] IS NULL OR id = ANY (%(ids)s)))

-- fragment: lacks_a_passage
-- Over a document `d`.
(kind = 'memory' AND routine IS NOT TRUE AND NOT EXISTS (SELECT FROM rumen.passages WHERE id = d.id OFFSET 0)
 AND NOT EXISTS (SELECT FROM rumen.lessons WHERE id = d.id OFFSET 0))

-- name: memories_without_passage
SELECT id FROM rumen.documents d WHERE id = ANY (%(ids)s::uuid[]) AND @lacks_a_passage

-- name: list_memories
SELECT id, @lacks_a_passage AS suspect FROM rumen.documents d

-- name: clear
-- Both ends of a claim are among its passage's mentions.
WITH claims AS (DELETE FROM rumen.claims WHERE passage = ANY (%(ids)s) RETURNING *),
mentions AS (DELETE FROM rumen.mentions WHERE passage = ANY (%(ids)s) RETURNING space, project, key)
SELECT space, project, array_agg(DISTINCT key) AS keys
FROM (TABLE mentions UNION ALL SELECT space, project, '' FROM claims WHERE @reaches_others) touched GROUP BY space, project

-- name: remove_passages
DELETE FROM rumen.passages WHERE id = ANY (%(ids)s)

-- name: record
WITH mentions AS (
    INSERT INTO rumen.mentions
    SELECT %(passage)s, %(project)s, source, at, key, name, type, summary, same_as, %(space)s
    FROM json_populate_recordset(NULL::rumen.mentions, %(mentions)s::json)),
claims AS (
    INSERT INTO rumen.claims
    SELECT %(passage)s, %(project)s, source, at, place, subject, predicate, object, object_type, purpose, stance, %(space)s
    FROM json_populate_recordset(NULL::rumen.claims, %(claims)s::json))
UPDATE rumen.passages SET read = true WHERE id = %(passage)s

-- name: readings
SELECT owner, feed, hash, unread,
       (SELECT count(DISTINCT coalesce(same_as, key)) FROM rumen.mentions WHERE passage = ANY (ids)) AS entities,
       (SELECT count(*) FROM rumen.claims WHERE passage = ANY (ids)) AS claims
FROM (SELECT owner, feed, hash, count(*) FILTER (WHERE NOT read) AS unread, array_agg(id) AS ids
      FROM rumen.passages WHERE owner = ANY (%(ids)s) GROUP BY owner, feed, hash) owners

-- name: linked_keys
WITH RECURSIVE linked (key) AS (
    SELECT unnest(%(keys)s::text[])
    UNION
    SELECT other.key FROM linked, LATERAL (
        SELECT same_as AS key FROM rumen.mentions WHERE @in_graph AND key = linked.key AND same_as IS NOT NULL
        UNION
        SELECT key FROM rumen.mentions WHERE @in_graph AND same_as = linked.key) other)
SELECT key FROM linked

-- name: spellings
SELECT key, name, type, same_as, count(*) AS times FROM rumen.mentions
WHERE @in_graph AND key = ANY (%(keys)s) GROUP BY key, name, type, same_as

-- name: subjects_of
SELECT DISTINCT subject FROM rumen.claims WHERE @in_graph AND object = ANY (%(keys)s)

-- name: reaching
SELECT source, at, place, subject, predicate, object, object_type, purpose, stance FROM rumen.claims
WHERE @in_graph AND object = ANY (%(keys)s) AND @reaches_others

-- name: claims_by
SELECT source, at, place, subject, predicate, object, object_type, purpose, stance FROM rumen.claims
WHERE @in_graph AND subject = ANY (%(keys)s)
