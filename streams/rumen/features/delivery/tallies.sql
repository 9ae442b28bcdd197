-- name: note_commits
INSERT INTO rumen.commits
SELECT id, to_timestamp(ms / 1000.0) FROM unnest(%(ids)s::uuid[], %(ms)s::bigint[]) asked (id, ms) WHERE NOT @was_erased
ON CONFLICT DO NOTHING

-- name: count_events
-- An insight's cause is the member that was extracted last. A later commit of that row, such as a recall, is not.
WITH event AS (SELECT * FROM rumen.events WHERE id = ANY (%(ids)s::uuid[]) AND starts_with(type, 'rumen.insight.')),
delay AS MATERIALIZED (
    SELECT extract(epoch FROM e.at - (SELECT max(at) FROM rumen.commits WHERE id = cause.id AND at <= cause.at))::float8 AS seconds
    FROM event e, LATERAL (
        SELECT id, o.at FROM rumen.members JOIN rumen.outcomes o USING (id)
        WHERE pattern_id = e.subject AND stage = 'extract' AND o.at <= e.at ORDER BY o.at DESC LIMIT 1) cause
    WHERE e.live AND e.type = 'rumen.insight.created')
INSERT INTO rumen.tallies (name, label, amount)
SELECT 'insights', split_part(type, '.', 3), count(*) FROM event GROUP BY type
UNION ALL
SELECT 'delays', (SELECT min(bound) FROM unnest(%(bounds)s::float8[]) bound WHERE bound >= seconds)::text, 1
FROM delay WHERE seconds IS NOT NULL
UNION ALL
SELECT 'delay_seconds', '', seconds FROM delay WHERE seconds IS NOT NULL

-- name: merge
WITH old AS (DELETE FROM rumen.commits WHERE at < now() - interval '1 day'),
parts AS (
    DELETE FROM rumen.tallies
    WHERE (name, label) IN (SELECT name, label FROM rumen.tallies GROUP BY name, label HAVING count(*) > 1) RETURNING *)
INSERT INTO rumen.tallies (name, label, amount) SELECT name, label, sum(amount) FROM parts GROUP BY name, label

-- name: read
SELECT name, label, sum(amount) AS amount
FROM (SELECT name, label, amount FROM rumen.tallies UNION ALL SELECT 'calls', pass, calls FROM rumen.spend) parts
GROUP BY name, label ORDER BY name, label
