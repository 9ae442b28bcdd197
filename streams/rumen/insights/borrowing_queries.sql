-- fragment: unnoted
SELECT r.*, d.sources FROM public.doctrine_registry r LEFT JOIN rumen.doctrines d USING (id)
WHERE r.status = 'ratified' AND d.noted IS NOT TRUE

-- name: any_to_check
SELECT EXISTS (@unnoted) OR EXISTS (SELECT FROM rumen.borrowings b WHERE due OR is_doctrine AND NOT @borrowing_is_intact)

-- name: note_doctrine
WITH fresh AS MATERIALIZED (@unnoted), @note_fresh

-- name: note_doctrine_of
WITH fresh AS MATERIALIZED (@unnoted AND r.cluster_member_ids && %(ids)s::uuid[]), @note_fresh

-- fragment: note_fresh
noted AS (INSERT INTO rumen.doctrines (id, noted) SELECT id, true FROM fresh ON CONFLICT (id) DO UPDATE SET noted = true)
INSERT INTO rumen.borrowings AS old (holder, source, version, is_doctrine, written, source_text)
SELECT DISTINCT ON (r.id, member.id) r.id, member.id, coalesce(member.version, ''), true,
       CASE WHEN member.id = ANY (coalesce(r.sources, r.cluster_member_ids))
            THEN concat_ws(E'\n\n', r.title, r.doctrine_text) ELSE '' END,
       coalesce((SELECT text FROM rumen.documents WHERE id = member.id), '')
FROM fresh r, unnest(r.cluster_member_ids, r.member_content_hashes) member (id, version) WHERE member.id IS NOT NULL
ON CONFLICT (holder, source) DO UPDATE SET written = old.written || E'\n\n' || excluded.written

-- name: note_copy
INSERT INTO rumen.borrowings (holder, source, version, is_doctrine, written)
SELECT %(holder)s::text, id, hash, false, %(text)s FROM rumen.documents WHERE id = ANY (%(sources)s)
ON CONFLICT (holder, source) DO UPDATE SET version = excluded.version, written = excluded.written

-- name: suspect
UPDATE rumen.borrowings SET due = true WHERE source = ANY (%(ids)s) RETURNING holder

-- name: holders
WITH checked AS MATERIALIZED (
    SELECT holder, source, due, @borrowing_is_intact AS is_intact FROM rumen.borrowings b
    WHERE (due OR is_doctrine) AND (%(holders)s::text[] IS NULL OR holder = ANY (%(holders)s))),
cleared AS (
    UPDATE rumen.borrowings SET due = false
    WHERE (holder, source) IN (SELECT holder, source FROM checked WHERE due AND is_intact))
SELECT DISTINCT holder::uuid FROM checked WHERE NOT is_intact

-- name: of
SELECT source, is_doctrine, written, source_text, @borrowing_is_intact AS is_intact
FROM rumen.borrowings b WHERE holder = %(holder)s::text

-- name: drop
DELETE FROM rumen.borrowings WHERE holder = %(holder)s::text AND source = ANY (%(sources)s)

-- name: memories
-- Other tools ratify too, so a doctrine's memories are found by their metadata.
SELECT id, content, EXISTS (
    SELECT FROM rumen.decisions d WHERE d.memory_id = m.id AND d.content_hash = rumen.text_version(m.content, d.space))
    AS is_as_ratified
FROM @{written} m
WHERE %(is_doctrine)s AND metadata ->> 'rumen_doctrine_registry_id' = %(holder)s::text
UNION ALL
SELECT id, content, false FROM @{written}
WHERE id = (SELECT memory_id FROM rumen.written_back WHERE id = %(holder)s::uuid)

-- name: delete_memory
-- Deleting a row that superseded others would change those.
DELETE FROM @{written}
WHERE id = %(id)s AND content = %(was)s AND NOT EXISTS (SELECT FROM @{written} WHERE superseded_by = %(id)s)
RETURNING true

-- name: reword_memory
-- The vector was made from the words that go.
UPDATE @{written}
SET content = coalesce(nullif(%(text)s, ''), '[withdrawn] ' || id), embedding = NULL, updated_at = now(),
    archived = archived OR %(text)s = '', is_active = is_active AND %(text)s <> ''
WHERE id = %(id)s AND content = %(was)s RETURNING true

-- name: final_text
-- Any other text in the registry is a draft, which goes whole with a source.
SELECT coalesce(r.doctrine_text, '') FROM public.doctrine_registry r JOIN rumen.doctrines d USING (id)
WHERE id = %(id)s AND (r.status = 'ratified' OR d.returned AND d.sources = '{}') FOR UPDATE OF r

-- name: return_doctrine
WITH noted AS (UPDATE rumen.doctrines SET returned = true, noted = false, sources = '{}' WHERE id = %(id)s),
undecided AS (DELETE FROM rumen.decisions WHERE id = %(id)s)
UPDATE public.doctrine_registry
SET title = NULL, doctrine_text = nullif(%(text)s, ''), evidence = '[]', trigger_hints = '{}', updated_at = now(),
    status = CASE WHEN status NOT IN ('ratified', 'drafted') THEN status
                  WHEN %(text)s = '' THEN 'candidate' ELSE 'drafted' END
WHERE id = %(id)s

-- name: set_written
UPDATE rumen.borrowings SET written = %(text)s WHERE holder = %(holder)s::text AND source = %(source)s
