-- name: insight
SELECT insight_text AS text, p.kind, p.method, confidence::float8, projects, source_memory_ids
FROM public.rumen_insights i JOIN rumen.patterns p USING (id)
WHERE id = %(id)s AND i.space = %(space)s AND @insight_is_intact
