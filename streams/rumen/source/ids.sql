-- name: between
SELECT id FROM public.memory_items WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM rumen.outcomes WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM rumen.queue WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM rumen.dead_letters WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM public.rumen_insights WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM public.rumen_questions WHERE id BETWEEN %(low)s AND %(high)s
UNION SELECT id FROM public.doctrine_registry WHERE id BETWEEN %(low)s AND %(high)s
LIMIT 2
