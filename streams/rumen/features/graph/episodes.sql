-- fragment: episodes
(SELECT *, CASE WHEN messages IS NULL THEN 'forgotten'
                WHEN project = ANY (@excluded_projects) THEN 'excluded'
                ELSE 'open' END AS state
 FROM rumen.episodes)

-- name: add
INSERT INTO rumen.episodes (id, space, project, fingerprint, messages, size, characters)
VALUES (%(id)s, @space, %(project)s, %(fingerprint)s, %(messages)s::jsonb, %(size)s, %(characters)s)
ON CONFLICT DO NOTHING RETURNING id

-- name: content
SELECT project, fingerprint, size, characters, messages FROM rumen.episodes WHERE id = %(id)s

-- name: grow
UPDATE rumen.episodes
SET fingerprint = %(fingerprint)s, messages = %(messages)s::jsonb, size = %(size)s,
    characters = characters + %(characters)s, arrivals = arrivals || jsonb_build_object(size, clock_timestamp()),
    indexed_size = CASE WHEN is_indexed THEN size ELSE indexed_size END,
    indexed_characters = CASE WHEN is_indexed THEN characters ELSE indexed_characters END
FROM (SELECT EXISTS (SELECT FROM rumen.outcomes WHERE id = %(id)s AND stage = 'embed') AS is_indexed) so_far
WHERE id = %(id)s AND space = @space AND messages IS NOT NULL RETURNING id

-- name: forget
UPDATE rumen.episodes SET messages = NULL WHERE id = %(id)s AND space = @space RETURNING id

-- name: close
UPDATE rumen.episodes SET messages = NULL WHERE id = ANY (%(ids)s) AND messages IS NOT NULL

-- name: progress
SELECT e.id AS episode_id, e.project, e.received_at, e.size AS messages,
       CASE WHEN e.state <> 'open' THEN e.state
            WHEN letter.id IS NOT NULL THEN 'failed'
            WHEN NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = e.id AND stage = 'embed') THEN 'queued'
            WHEN task.state IS NOT NULL THEN task.state
            ELSE 'done' END AS state,
       coalesce(CASE WHEN e.state = 'open' THEN coalesce(letter.reason, task.reason) END, '') AS reason,
       cardinality(own.turns) AS turns,
       (SELECT count(*) FROM rumen.passages WHERE owner = e.id) AS passages,
       (SELECT count(*) FROM rumen.passages WHERE owner = e.id AND read) AS passages_read,
       (SELECT count(DISTINCT entity_id) FROM rumen.mentions JOIN rumen.names USING (space, project, key)
        WHERE source = ANY (own.turns)) AS entities,
       (SELECT count(*) FROM rumen.facts WHERE sources && own.turns) AS facts
FROM @episodes e
CROSS JOIN LATERAL (
    SELECT ARRAY(SELECT id FROM rumen.turns JOIN rumen.documents USING (id) WHERE episode_id = e.id) AS turns
    OFFSET 0) own
LEFT JOIN rumen.dead_letters letter ON (letter.id, letter.feed) = (e.id, 'episodes')
LEFT JOIN LATERAL (
    SELECT CASE WHEN t.state IN ('parked', 'failed') THEN t.state ELSE 'extracting' END AS state,
           CASE WHEN t.state IN ('parked', 'failed') THEN t.reason END AS reason
    FROM rumen.passages p JOIN rumen.tasks t ON t.pass = 'graph' AND t.key = p.id
    WHERE p.owner = e.id ORDER BY 1 LIMIT 1) task ON true
WHERE e.id = %(id)s AND e.space = @space

-- name: unfinished
SELECT e.id, e.state, e.size - e.indexed_size AS size, e.characters - e.indexed_characters AS characters,
       o.id IS NOT NULL AS ingested
FROM @episodes e LEFT JOIN rumen.outcomes o ON (o.id, o.stage, o.hash) = (e.id, 'ingest', e.state)
WHERE e.id = ANY (%(ids)s::uuid[])
  AND (o.id IS NULL OR e.state = 'open' AND NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = e.id AND stage = 'embed'))
ORDER BY e.state = 'open', e.received_at

-- name: list
SELECT id, extract(epoch FROM received_at) AS rank FROM rumen.episodes

-- name: read
SELECT id, state, space, project, received_at, arrivals, CASE WHEN state = 'open' THEN messages END AS messages
FROM @episodes e WHERE id = ANY (%(ids)s) ORDER BY received_at

-- name: add_turns
INSERT INTO rumen.turns
SELECT * FROM unnest(%(id)b::uuid[], %(episode_id)b::uuid[], %(position)s::integer[], %(message_id)s::text[],
                     %(speaker)b::text[], %(at)b::timestamptz[])
ON CONFLICT DO NOTHING RETURNING id

-- name: turn_ids
SELECT id FROM rumen.turns WHERE episode_id = ANY (%(ids)s)

-- name: read_turns
SELECT id, episode_id, position, message_id, speaker, at FROM rumen.turns WHERE id = ANY (%(ids)s)

-- name: remove_turns
DELETE FROM rumen.turns WHERE episode_id = ANY (%(ids)s) RETURNING id

-- name: unembedded
SELECT t.id FROM rumen.turns t
WHERE episode_id = ANY (%(ids)s) AND NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = t.id AND stage = 'index' OFFSET 0)
ORDER BY episode_id, position LIMIT %(limit)s

-- name: fully_embedded
SELECT e.id FROM @episodes e
WHERE e.id = ANY (%(ids)s) AND e.state = 'open'
  AND EXISTS (SELECT FROM rumen.outcomes WHERE (id, stage, hash) = (e.id, 'ingest', 'open'))
  AND NOT EXISTS (
      SELECT FROM rumen.turns t WHERE t.episode_id = e.id
        AND NOT EXISTS (SELECT FROM rumen.outcomes WHERE id = t.id AND stage = 'index' OFFSET 0))
