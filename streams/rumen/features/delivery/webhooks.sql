-- fragment: columns
id, space, format, url, secret, failures, problem, created_at

-- name: add
INSERT INTO rumen.webhooks (space, format, url, secret) VALUES (@space, %(format)s, %(url)s, %(secret)s)
RETURNING @columns, 0 AS waiting

-- name: listed
SELECT @columns, (SELECT count(*) FROM rumen.deliveries WHERE webhook = w.id) AS waiting FROM rumen.webhooks w
WHERE %(space)s::text IS NULL OR space = %(space)s ORDER BY created_at

-- name: remove
WITH letters AS (
    DELETE FROM rumen.dead_letters WHERE id = %(id)s OR id IN (SELECT id FROM rumen.deliveries WHERE webhook = %(id)s))
DELETE FROM rumen.webhooks WHERE id = %(id)s
