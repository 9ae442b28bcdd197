-- name: columns
SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(%(table)s) AND attnum > 0 AND NOT attisdropped

-- name: add
-- Older stores have no unique index on content, so look for the text as well as allowing for a conflict.
INSERT INTO @{written} (@{columns})
SELECT @{values}
WHERE NOT EXISTS (
    SELECT FROM @{written} m
    WHERE m.is_active AND @{content_hash} = md5(%(content)s::text) AND m.project = %(project)s::text
      AND @{same_space})
ON CONFLICT @{allowed_conflict} DO NOTHING
RETURNING id
