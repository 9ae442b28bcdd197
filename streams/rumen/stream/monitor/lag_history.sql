-- name: record
WITH expired AS (DELETE FROM rumen.lag_samples WHERE at < now() - make_interval(mins => %(kept)s))
INSERT INTO rumen.lag_samples (seconds) VALUES (%(seconds)s::jsonb) ON CONFLICT DO NOTHING

-- name: read
SELECT extract(epoch FROM at)::float8 AS at, seconds FROM rumen.lag_samples s
WHERE s.at > now() - make_interval(mins => %(minutes)s) ORDER BY s.at
