-- name: add
INSERT INTO rumen.decisions (id, space, project, source_type, metadata, content, content_hash)
VALUES (%(id)s, %(space)s, %(project)s, %(source_type)s, %(metadata)s, %(content)s,
        rumen.text_version(%(content)s::text, %(space)s::text))
ON CONFLICT (id) DO UPDATE
SET content = excluded.content, content_hash = excluded.content_hash, memory_id = NULL

-- name: waiting
SELECT id, content, space, project, source_type, metadata FROM rumen.decisions held
WHERE content IS NOT NULL AND id = ANY (%(ids)s) AND NOT @outlives_a_source

-- name: refused
SELECT id FROM rumen.decisions d WHERE id = %(id)s AND starts_with(@why_parked, %(refused)s)

-- name: bars_doctrine
-- A long-lived store may have a list of source types from before Mnestra 028 added this one.
SELECT conname FROM pg_constraint c, pg_get_constraintdef(c.oid) definition
WHERE conrelid = '@{written}'::regclass AND contype = 'c' AND definition ~ 'source_type = ANY' AND definition !~ 'doctrine'

-- name: written
-- Where the project held that very text already, its memory stands for the decision.
UPDATE rumen.decisions d
SET content = NULL, memory_id = coalesce(%(memory_id)s, (
    SELECT id FROM @absent_columns, LATERAL (SELECT id, content, project, space AS held_in FROM @{written} WHERE is_active) m
    WHERE (m.content, m.project, m.held_in) = (d.content, d.project, d.space) LIMIT 1))
WHERE id = %(id)s

-- name: cancel
DELETE FROM rumen.decisions WHERE id = %(id)s AND content IS NOT NULL

-- name: follow_forgets
-- The decision itself remains; only its words go with its memory.
WITH gone AS (
    UPDATE rumen.decisions d SET memory_id = NULL
    WHERE memory_id IS NOT NULL AND (%(ids)s::uuid[] IS NULL OR memory_id = ANY (%(ids)s)) AND NOT @decision_is_intact
    RETURNING id),
erased AS (
    DELETE FROM rumen.borrowings b USING rumen.decisions d
    WHERE b.holder = d.id::text AND d.id IN (TABLE gone)
      AND NOT EXISTS (SELECT FROM @memories m WHERE m.id = d.memory_id)),
answers AS (UPDATE public.rumen_questions SET answer = %(withdrawn)s WHERE id IN (SELECT id FROM gone))
UPDATE public.doctrine_registry SET title = NULL, doctrine_text = NULL, evidence = '[]', trigger_hints = '{}'
WHERE id IN (SELECT id FROM gone)
