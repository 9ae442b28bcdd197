-- name: replace
-- Only a turn gives a lesson: a memory is related as it is.
WITH removed AS (
    DELETE FROM rumen.lessons WHERE passage = ANY (%(passages)s::uuid[]) AND id <> ALL (%(ids)s::uuid[]) RETURNING id),
added AS (
    INSERT INTO rumen.lessons (id, passage, turn, space, project, created_at, key, text)
    SELECT new.id, (%(passages)s::uuid[])[1], t.id, d.space, d.project, t.at,
           jsonb_build_object('episode_id', t.episode_id, 'turn_id', t.id, 'message_id', t.message_id), new.text
    FROM unnest(%(ids)s::uuid[], %(turns)s::uuid[], %(texts)s::text[]) new (id, turn, text)
    JOIN rumen.turns t ON t.id = new.turn JOIN rumen.documents d ON d.id = t.id
    ON CONFLICT DO NOTHING RETURNING id)
TABLE removed UNION ALL TABLE added

-- name: of_passages
SELECT id FROM rumen.lessons WHERE passage = ANY (%(passages)s::uuid[])
