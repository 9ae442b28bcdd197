-- name: lock
-- The one lock that a search's log respects, so no query is logged for the memory after the clearing.
SELECT id FROM @{written}
WHERE id = %(id)s AND (SELECT space FROM @memories m WHERE id = %(id)s) = @space FOR UPDATE

-- name: owners_row
SELECT k.key::text, s.table_name FROM rumen.source_keys k, rumen.source s
WHERE k.id = %(id)s AND (SELECT space FROM @memories m WHERE id = %(id)s) = @space

-- name: episode_of
SELECT key ->> 'episode_id' FROM rumen.lessons WHERE id = %(id)s AND space = @space

-- name: archive
-- What Mnestra's client does.
UPDATE @{written} SET archived = true, is_active = false, updated_at = now()
WHERE id = %(id)s AND (is_active OR NOT archived)
RETURNING id

-- name: blank_proposals
-- The rows stay, with their audit trail, since the daily cap counts them.
UPDATE public.memory_inbox
SET text = %(erased)s, metadata = jsonb_strip_nulls(jsonb_build_object('rumen', metadata -> 'rumen'))
WHERE promoted_memory_id = %(id)s
   OR rejection_reason = 'duplicate' AND metadata #>> '{rumen,matched_memory_id}' = %(id)s::text

-- name: blank_sessions
-- A forgotten summary hides its session. With the row gone nothing would, and the session would speak again.
-- While another memory has the very text, that one decides.
WITH erased AS (
    SELECT content, CASE WHEN source_type = 'session_summary' THEN to_jsonb(m) ->> 'source_session_id' END AS session
    FROM @{written} m WHERE id = %(id)s AND @space = 'default')
UPDATE public.memory_sessions s SET @{blanked} FROM erased
WHERE s.summary IS NOT NULL AND (@{session_id} = erased.session OR s.summary = erased.content AND NOT EXISTS (
    SELECT FROM @memories twin WHERE twin.content = erased.content AND twin.id <> %(id)s AND twin.space = 'default'))
RETURNING s.id

-- name: keep_retired
-- The foreign key would only clear the link, which is all that retires a row that a client left active.
UPDATE @{written} m
SET is_active = false, superseded_by = nullif(nullif(erased.superseded_by, erased.id), m.id)
FROM @{written} erased
WHERE erased.id = %(id)s AND m.superseded_by = erased.id

-- name: delete
DELETE FROM @{written} WHERE id = %(id)s
