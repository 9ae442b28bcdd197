-- name: between
SELECT id FROM (
    SELECT id FROM @memories m WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM rumen.outcomes WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM rumen.documents WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM rumen.queue WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM rumen.dead_letters WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM public.rumen_insights WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM public.rumen_questions WHERE id BETWEEN %(low)s AND %(high)s
    UNION SELECT id FROM public.doctrine_registry WHERE id BETWEEN %(low)s AND %(high)s OFFSET 0) named
WHERE coalesce(@space_of_id, 'default') = @space LIMIT 2

-- name: visible
SELECT id FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY named (id, n)
WHERE coalesce(@space_of_id, 'default') = @space ORDER BY n

-- name: spaces
SELECT id, @space_of_id AS space FROM unnest(%(ids)b::uuid[]) named (id)
