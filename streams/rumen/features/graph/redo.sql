-- name: of_owners
SELECT id FROM rumen.passages WHERE owner = ANY (%(ids)b::uuid[]) ORDER BY id

-- name: answered
SELECT p.id, p.sources, a.rules AS asked_under, EXISTS (SELECT FROM rumen.replies WHERE sources = p.sources) AS has_reply
FROM rumen.passages p LEFT JOIN rumen.asked_again a USING (id)
WHERE p.id = ANY (%(ids)s) AND p.read AND (%(memories_too)s OR p.feed <> 'memory_items')
